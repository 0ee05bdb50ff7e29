#include "infiniop/core/operator.h"
#include "infiniop/composite/moe/routing/routing.h"

#include <infiniop/ops/topksoftmax.h>

using namespace infini;

namespace {

struct Topksoftmax {
    static constexpr Signature kSignature{"topksoftmax", input("x")};
    using Args = routing::ChoiceArgs;

    static Plan<Args> plan(const Device &device, const Tensor &x) {
        return routing::planChoice(device, NAMED(x), {}, {.scoring = routing::Scoring::kSoftmax});
    }

    static Args bind(const void *x, void *values, void *indices, size_t topk, int norm) {
        return routing::choiceOfRun(values, indices, x, nullptr, topk, norm != 0, 1);
    }
};

} // namespace

infiniStatus_t infiniopCreateTopksoftmaxDescriptor(infiniopHandle_t handle, infiniopTopksoftmaxDescriptor_t *desc_ptr,
                                                   infiniopTensorDescriptor_t x) {
    return create<Topksoftmax>(handle, desc_ptr, x);
}

infiniStatus_t infiniopGetTopksoftmaxWorkspaceSize(infiniopTopksoftmaxDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopTopksoftmax(infiniopTopksoftmaxDescriptor_t desc, void *workspace, size_t workspace_size,
                                   void *values, void *indices, const void *x, size_t topk, int norm, void *stream) {
    return execute<Topksoftmax>(desc, {workspace, workspace_size}, stream, x, values, indices, topk, norm);
}

infiniStatus_t infiniopDestroyTopksoftmaxDescriptor(infiniopTopksoftmaxDescriptor_t desc) { return destroy(desc); }

OPERATOR(Topksoftmax, Topksoftmax::kSignature, .run = "values indices * topk norm");
