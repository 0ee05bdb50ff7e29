#ifndef INFINIOP_OPERATOR_DESCRIPTOR_H
#define INFINIOP_OPERATOR_DESCRIPTOR_H

#include "handle.h"
#include "tensor_descriptor.h"

/*
 * Every operator is used in four steps: create a descriptor, ask for its workspace size, run it any number of times,
 * destroy it. A descriptor is an immutable plan, so threads and streams may share it, each with its own workspace.
 *
 * - Data pointers and the workspace are memory of the handle's device. Each data pointer addresses index (0, ..., 0)
 *   and is aligned to its element. It may be NULL if its tensor is empty or absent, as may a workspace of size 0.
 *   An optional tensor without a descriptor is absent, whatever its pointer, unless its header says otherwise.
 * - An output must not overlap itself or another tensor. Where an operator runs in place, the output has the input's
 * pointer and strides.
 * - On the CPU a run is complete on return. On NVIDIA it is queued on `stream` and can be captured in a graph.
 * - F16 and BF16 are computed in F32 and rounded once, to nearest even.
 * - A refused call leaves its outputs untouched. Destroying NULL succeeds.
 */
struct InfiniopDescriptor;

/** The device of the handle that any operator's descriptor was made from. */
__INFINI_C __export infiniStatus_t infiniopGetDescriptorDeviceType(const struct InfiniopDescriptor *desc_ptr,
                                                                   infiniDevice_t *device_type);
__INFINI_C __export infiniStatus_t infiniopGetDescriptorDeviceId(const struct InfiniopDescriptor *desc_ptr,
                                                                 int *device_id);

#endif
