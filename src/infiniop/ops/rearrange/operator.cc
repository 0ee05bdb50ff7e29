#include "infiniop/core/operator.h"
#include "infiniop/elementwise/copy/copy.h"

#include <infiniop/ops/rearrange.h>

using namespace infini;

namespace {

struct Rearrange {
    static constexpr Signature kSignature{"rearrange", output("dst").orInPlace(), input("src")};
    using Args = copy::Copy::Args;

    static Plan<Args> plan(const Device &device, const Tensor &dst, const Tensor &src) {
        requireDtype(NAMED(dst), kAllTypes);
        requireAlike(NAMED(dst), {NAMED(src)});
        return copy::planCopy(device, dst, src);
    }
};

} // namespace

infiniStatus_t infiniopCreateRearrangeDescriptor(infiniopHandle_t handle, infiniopRearrangeDescriptor_t *desc_ptr,
                                                 infiniopTensorDescriptor_t dst, infiniopTensorDescriptor_t src) {
    return create<Rearrange>(handle, desc_ptr, dst, src);
}

infiniStatus_t infiniopRearrange(infiniopRearrangeDescriptor_t desc, void *dst, const void *src, void *stream) {
    return execute<Rearrange>(desc, {}, stream, dst, src);
}

infiniStatus_t infiniopDestroyRearrangeDescriptor(infiniopRearrangeDescriptor_t desc) { return destroy(desc); }

OPERATOR_WITHOUT_WORKSPACE(Rearrange, Rearrange::kSignature);
