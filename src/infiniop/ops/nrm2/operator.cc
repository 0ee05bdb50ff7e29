#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/distance.h"

#include <infiniop/ops/nrm2.h>

using namespace infini;

namespace {

struct Nrm2 {
    static constexpr Signature kSignature{"nrm2", input("x").fromLowest(), output("result")};
    using Args = reduction::Args;

    static Plan<Args> plan(const Device &device, const Tensor &x, const Tensor &result) {
        requireRank(NAMED(x), 1, 1);
        // From the lowest address, the same elements lie ahead.
        const Tensor forwards{x.dtype, x.shape, {x.empty() ? 0 : std::abs(x.strides[0])}};
        return reduction::planScalar(device, reduction::normOf(2), NAMED(result), {named("x", forwards)});
    }

    static Args bind(const void *x, void *result) { return {result, {x}}; }
};

} // namespace

infiniStatus_t infiniopCreateNrm2Descriptor(infiniopHandle_t handle, infiniopNrm2Descriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t result) {
    return create<Nrm2>(handle, desc_ptr, x, result);
}

infiniStatus_t infiniopGetNrm2WorkspaceSize(infiniopNrm2Descriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopNrm2(infiniopNrm2Descriptor_t desc, void *workspace, size_t workspace_size, const void *x,
                            void *result, void *stream) {
    return execute<Nrm2>(desc, {workspace, workspace_size}, stream, x, result);
}

infiniStatus_t infiniopDestroyNrm2Descriptor(infiniopNrm2Descriptor_t desc) { return destroy(desc); }

OPERATOR(Nrm2, Nrm2::kSignature);
