#ifndef INFINICORE_H
#define INFINICORE_H

#include <stddef.h>

#ifdef __cplusplus
#define __INFINI_C extern "C"
#else
#define __INFINI_C
#endif

#ifdef _WIN32
#define __export __declspec(dllexport)
#else
#define __export __attribute__((visibility("default")))
#endif

/** The result of every call. After a failure, infiniGetLastError() gives the cause. */
typedef enum {
    INFINI_STATUS_SUCCESS = 0,
    INFINI_STATUS_INTERNAL_ERROR = 1,
    INFINI_STATUS_NOT_IMPLEMENTED = 2,
    INFINI_STATUS_BAD_PARAM = 3,
    INFINI_STATUS_NULL_POINTER = 4,
    INFINI_STATUS_DEVICE_TYPE_NOT_SUPPORTED = 5,
    INFINI_STATUS_DEVICE_NOT_FOUND = 6,
    INFINI_STATUS_DEVICE_NOT_INITIALIZED = 7,
    INFINI_STATUS_DEVICE_ARCHITECTURE_NOT_SUPPORTED = 8,
    INFINI_STATUS_BAD_TENSOR_DTYPE = 10,
    INFINI_STATUS_BAD_TENSOR_SHAPE = 11,
    INFINI_STATUS_BAD_TENSOR_STRIDES = 12,
    INFINI_STATUS_INSUFFICIENT_WORKSPACE = 13,
} infiniStatus_t;

/**
 * Kinds of device. This library implements CPU and NVIDIA. Any other kind has devices only if a plug-in brings them;
 * see <infiniop/plugin.h>. Kinds beyond the original's start at 64, and INFINI_DEVICE_TYPE_COUNT does not count them.
 */
typedef enum {
    INFINI_DEVICE_CPU = 0,
    INFINI_DEVICE_NVIDIA = 1,
    INFINI_DEVICE_CAMBRICON = 2,
    INFINI_DEVICE_ASCEND = 3,
    INFINI_DEVICE_METAX = 4,
    INFINI_DEVICE_MOORE = 5,
    INFINI_DEVICE_ILUVATAR = 6,
    INFINI_DEVICE_KUNLUN = 7,
    INFINI_DEVICE_HYGON = 8,
    INFINI_DEVICE_QY = 9,
    INFINI_DEVICE_ALI = 10,
    INFINI_DEVICE_TYPE_COUNT = 11,
    INFINI_DEVICE_OPENCL = 64,
} infiniDevice_t;

/** Element types. F8 is E4M3 without infinities. The number in a complex name counts the bits of both parts. */
typedef enum {
    INFINI_DTYPE_INVALID = 0,
    INFINI_DTYPE_BYTE = 1,
    INFINI_DTYPE_BOOL = 2,
    INFINI_DTYPE_I8 = 3,
    INFINI_DTYPE_I16 = 4,
    INFINI_DTYPE_I32 = 5,
    INFINI_DTYPE_I64 = 6,
    INFINI_DTYPE_U8 = 7,
    INFINI_DTYPE_U16 = 8,
    INFINI_DTYPE_U32 = 9,
    INFINI_DTYPE_U64 = 10,
    INFINI_DTYPE_F8 = 11,
    INFINI_DTYPE_F16 = 12,
    INFINI_DTYPE_F32 = 13,
    INFINI_DTYPE_F64 = 14,
    INFINI_DTYPE_C16 = 15,
    INFINI_DTYPE_C32 = 16,
    INFINI_DTYPE_C64 = 17,
    INFINI_DTYPE_C128 = 18,
    INFINI_DTYPE_BF16 = 19,
} infiniDtype_t;

/**
 * The message of the calling thread's latest failed call, or "" if none has failed. A successful call leaves it alone.
 * The text stays valid until the thread's next failure.
 */
__INFINI_C __export const char *infiniGetLastError(void);

/** Replaces the calling thread's message, for libraries that report their own failures the same way. NULL clears it. */
__INFINI_C __export void infiniSetLastError(const char *message);

/** The name of a status, such as "INFINI_STATUS_BAD_PARAM". Never NULL. */
__INFINI_C __export const char *infiniStatusString(infiniStatus_t status);

#endif
