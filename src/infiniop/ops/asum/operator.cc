#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/distance.h"

#include <infiniop/ops/asum.h>

using namespace infini;

namespace {

struct Asum {
    static constexpr Signature kSignature{"asum", input("x"), output("result")};
    using Args = reduction::Args;

    static Plan<Args> plan(const Device &device, const Tensor &x, const Tensor &result) {
        requireRank(NAMED(x), 1, 1);
        return reduction::planScalar(device, reduction::normOf(1), NAMED(result), {NAMED(x)});
    }

    static Args bind(const void *x, void *result) { return {result, {x}}; }
};

} // namespace

infiniStatus_t infiniopCreateAsumDescriptor(infiniopHandle_t handle, infiniopAsumDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t result) {
    return create<Asum>(handle, desc_ptr, x, result);
}

infiniStatus_t infiniopGetAsumWorkspaceSize(infiniopAsumDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAsum(infiniopAsumDescriptor_t desc, void *workspace, size_t workspace_size, const void *x,
                            void *result, void *stream) {
    return execute<Asum>(desc, {workspace, workspace_size}, stream, x, result);
}

infiniStatus_t infiniopDestroyAsumDescriptor(infiniopAsumDescriptor_t desc) { return destroy(desc); }

OPERATOR(Asum, Asum::kSignature);
