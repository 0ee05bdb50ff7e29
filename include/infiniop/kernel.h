#ifndef INFINIOP_KERNEL_H
#define INFINIOP_KERNEL_H

#include "handle.h"
#include "tensor_descriptor.h"

/*
 * Your own CUDA kernels, compiled and cached as the built-in ones are. They need an NVIDIA handle and a driver for
 * CUDA 12.4 or later. Threads may share modules and kernels. kernel.hpp wraps this header for C++.
 */

/** Compiled code, loaded on the handle's device. It may outlive the handle. */
typedef struct InfiniopModule *infiniopModule_t;

/** One function of a module, which it keeps loaded. So does a graph that captured it, so destroy it at any time. */
typedef struct InfiniopKernel *infiniopKernel_t;

typedef struct {
    const char *name; /**< As in the #include. */
    const char *text;
} infiniopSourceHeader_t;

/** CUDA C++ of at most 16 MB, in UTF-8. All but `text` may be left zero. */
typedef struct {
    const char *text;
    const char *file_name;      /**< For the compiler's log. */
    const char *const *options; /**< For NVRTC, such as "--use_fast_math" or "-arch=sm_90a". */
    size_t num_options;
    const char *const *defines; /**< Such as "TILE=64". */
    size_t num_defines;
    const infiniopSourceHeader_t *headers;
    size_t num_headers;
    /** The kernels that are not extern "C", such as "scale<float, 4>". Each is then found under this spelling. */
    const char *const *name_expressions;
    size_t num_name_expressions;
} infiniopModuleSource_t;

/** Source that does not compile gives INFINI_STATUS_BAD_PARAM, with the compiler's log as the message. */
__INFINI_C __export infiniStatus_t infiniopCreateModuleFromSource(infiniopHandle_t handle, infiniopModule_t *module_ptr,
                                                                  const infiniopModuleSource_t *source);

__INFINI_C __export infiniStatus_t infiniopCreateModuleFromPtx(infiniopHandle_t handle, infiniopModule_t *module_ptr,
                                                               const char *ptx);

__INFINI_C __export infiniStatus_t infiniopCreateModuleFromCubin(infiniopHandle_t handle, infiniopModule_t *module_ptr,
                                                                 const void *cubin, size_t size);

__INFINI_C __export infiniStatus_t infiniopDestroyModule(infiniopModule_t module);

__INFINI_C __export infiniStatus_t infiniopCreateKernel(infiniopModule_t module, infiniopKernel_t *kernel_ptr,
                                                        const char *name);

__INFINI_C __export infiniStatus_t infiniopDestroyKernel(infiniopKernel_t kernel);

typedef enum {
    INFINIOP_KERNEL_REGISTERS = 0,   /**< For each thread. */
    INFINIOP_KERNEL_LOCAL_BYTES = 1, /**< Spilled registers and arrays, for each thread. */
    INFINIOP_KERNEL_STATIC_SHARED_BYTES = 2,
    INFINIOP_KERNEL_MAX_DYNAMIC_SHARED_BYTES = 3,
    INFINIOP_KERNEL_MAX_BLOCK_THREADS = 4,
    INFINIOP_KERNEL_PARAMETERS = 5,
} infiniopKernelAttribute_t;

__INFINI_C __export infiniStatus_t infiniopGetKernelAttribute(infiniopKernel_t kernel,
                                                              infiniopKernelAttribute_t attribute, size_t *value);

/** The bytes of a parameter, counting from 0. */
__INFINI_C __export infiniStatus_t infiniopGetKernelParameterSize(infiniopKernel_t kernel, size_t index, size_t *size);

/** The block size that fills the device best, given the dynamic shared memory of a block. */
__INFINI_C __export infiniStatus_t infiniopSuggestKernelBlockSize(infiniopKernel_t kernel, size_t shared_bytes,
                                                                  size_t *threads);

typedef enum {
    /** `size` bytes at the host address `data`: a scalar, a plain struct, or a device pointer that is not checked. */
    INFINIOP_ARGUMENT_VALUE = 0,
    /** The dense row-major `tensor` at the device address `data`, for a pointer parameter. */
    INFINIOP_ARGUMENT_TENSOR = 1,
    INFINIOP_ARGUMENT_WRITABLE_TENSOR = 2,
    /**
     * The `tensor` of any strides at `data`, for a parameter of type infiniop::TensorView<T, rank>: a pointer, then the
     * extents and then the strides in elements, as 64-bit integers. A writable one must not overlap itself.
     */
    INFINIOP_ARGUMENT_VIEW = 3,
    INFINIOP_ARGUMENT_WRITABLE_VIEW = 4,
    /** A VALUE that is an integer, and one that is floating-point. A parameter of the other sort refuses it. */
    INFINIOP_ARGUMENT_INTEGER = 5,
    INFINIOP_ARGUMENT_FLOAT = 6,
} infiniopArgumentKind_t;

/**
 * How a parameter is declared. `kind` is VALUE, TENSOR for `const T *`, WRITABLE_TENSOR for `T *`, or one of the views.
 * `dtype` is that of T or of the value, and INVALID for void, char or a struct. Only source tells the types: for a
 * kernel from PTX or a cubin this gives INFINI_STATUS_NOT_IMPLEMENTED.
 */
__INFINI_C __export infiniStatus_t infiniopGetKernelParameterType(infiniopKernel_t kernel, size_t index,
                                                                  infiniopArgumentKind_t *kind, infiniDtype_t *dtype);

typedef struct {
    infiniopArgumentKind_t kind;
    const void *data;
    size_t size;
    infiniopTensorDescriptor_t tensor;
} infiniopKernelArgument_t;

typedef struct {
    size_t grid[3];      /**< In blocks. If one is 0, the launch succeeds and does nothing. */
    size_t block[3];     /**< In threads. */
    size_t shared_bytes; /**< Dynamic shared memory, up to the device's limit. */
    size_t cluster[3];   /**< In blocks, on sm_90 or later; all 0 for none. */
} infiniopLaunchConfig_t;

/**
 * Queues the kernel on `stream`, where a graph can capture it. The count and sizes of the arguments, the device and
 * layout of each tensor, and the configuration are checked first. For a kernel from source, so is each tensor's dtype:
 * it is its parameter's, apart from the sign, unless one of them is bytes or the parameter names its bits or parts.
 */
__INFINI_C __export infiniStatus_t infiniopLaunchKernel(infiniopKernel_t kernel, const infiniopLaunchConfig_t *config,
                                                        const infiniopKernelArgument_t *arguments, size_t num_arguments,
                                                        void *stream);

#endif
