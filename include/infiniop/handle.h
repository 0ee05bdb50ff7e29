#ifndef INFINIOP_HANDLE_H
#define INFINIOP_HANDLE_H

#include "../infinicore.h"

/** The device that descriptors are planned for. Threads may share a handle, and its descriptors may outlive it. */
typedef struct InfiniopHandle *infiniopHandle_t;

/** Binds a new handle to the calling thread's current device (see infinirtSetDevice). */
__INFINI_C __export infiniStatus_t infiniopCreateHandle(infiniopHandle_t *handle_ptr);

/**
 * A handle for a device that need not be present, such as (INFINI_DEVICE_NVIDIA, "sm_90"). Creating a descriptor on it
 * validates the arguments and compiles the kernels into the disk cache. Running one gives
 * INFINI_STATUS_DEVICE_NOT_FOUND.
 */
__INFINI_C __export infiniStatus_t infiniopCreateOfflineHandle(infiniopHandle_t *handle_ptr, infiniDevice_t device,
                                                               const char *architecture);

/** Describes the handle's device in a line of text, such as "CPU (avx2, 8 threads)". It lives as long as the handle. */
__INFINI_C __export infiniStatus_t infiniopGetHandleDescription(infiniopHandle_t handle, const char **description);

__INFINI_C __export infiniStatus_t infiniopDestroyHandle(infiniopHandle_t handle);

#endif
