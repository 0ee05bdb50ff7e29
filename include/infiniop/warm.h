#ifndef INFINIOP_WARM_H
#define INFINIOP_WARM_H

#include "handle.h"

/**
 * Compiles into the kernel cache what language models usually need in F16, BF16 or F32: norms, GEMMs, rotations, paged
 * attention with heads of 64 and 128, activations and sampling, for any number of tokens.
 *
 * It takes all the cores until it returns. The handle may be offline. On a device other than NVIDIA it does nothing.
 */
__INFINI_C __export infiniStatus_t infiniopWarmKernelCache(infiniopHandle_t handle, infiniDtype_t dtype);

#endif
