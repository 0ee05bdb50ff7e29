#include "infiniop/core/operator.h"
#include "infiniop/attention/attention.h"
#include "infiniop/core/builder.h"

#include <infiniop/ops/attention.h>

#include <cmath>

using namespace infini;

namespace {

// The part of a cache that holds the `pos` earlier tokens and the new ones.
Tensor filledPart(Named cache, Named tokens, size_t pos) {
    const Dims &shape = tokens.tensor->shape;
    requireSameDtype(tokens, {cache});
    requireRank(cache, 3, 3);
    const int64_t capacity = cache.tensor->shape[1];
    requireShape(cache, Dims{shape[0], capacity, shape[2]}, tokens);
    REQUIRE(capacity >= shape[1] && pos <= static_cast<size_t>(capacity - shape[1]), kBadShape,
            "{} holds {} tokens; need room for {} after pos, {}", cache.name, capacity, shape[1], pos);
    return cache.tensor->narrowed(1, static_cast<int64_t>(pos) + shape[1]);
}

struct Attention {
    static constexpr Signature kSignature{"attention", output("out"),     input("q"),       input("k"),
                                          input("v"),  output("k_cache"), output("v_cache")};
    struct Args {
        void *out;
        const void *q, *k, *v;
        void *kCache, *vCache;
    };

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &q, const Tensor &k, const Tensor &v,
                           const Tensor &k_cache, const Tensor &v_cache, size_t pos) {
        for (const Named operand : {NAMED(q), NAMED(k), NAMED(v)}) requireRank(operand, 3, 3);
        attention::requireHeads(NAMED(q), NAMED(k), NAMED(v), 0);
        requireShape(NAMED(k), k.narrowed(1, q.shape[1]).shape, NAMED(q));
        requireSameDtype(NAMED(q), {NAMED(out)});
        requireShape(NAMED(out), Dims{q.shape[1], q.shape[0], v.shape[2]}, NAMED(q));

        PlanBuilder<Args> steps(device);
        const Buffer keys = steps.argument(steps.args.kCache, filledPart(NAMED(k_cache), NAMED(k), pos));
        const Buffer values = steps.argument(steps.args.vCache, filledPart(NAMED(v_cache), NAMED(v), pos));
        steps.copy(keys.slice(1, static_cast<int64_t>(pos), k.shape[1]), steps.argument(steps.args.k, k));
        steps.copy(values.slice(1, static_cast<int64_t>(pos), v.shape[1]), steps.argument(steps.args.v, v));
        constexpr int kNew = Tensor::kNewAxis;
        steps.add(attention::plan(device, {.out = out.permuted({kNew, 1, 0, 2}),
                                           .q = q.permuted({kNew, 0, 1, 2}),
                                           .k = keys.unsqueezed(0),
                                           .v = values.unsqueezed(0),
                                           .scale = 1 / std::sqrt(static_cast<float>(q.shape[2]))}),
                  steps.argument(steps.args.out, out), steps.argument(steps.args.q, q), keys, values);
        return steps.finish();
    }
};

} // namespace

infiniStatus_t infiniopCreateAttentionDescriptor(infiniopHandle_t handle, infiniopAttentionDescriptor_t *desc_ptr,
                                                 infiniopTensorDescriptor_t out, infiniopTensorDescriptor_t q,
                                                 infiniopTensorDescriptor_t k, infiniopTensorDescriptor_t v,
                                                 infiniopTensorDescriptor_t k_cache, infiniopTensorDescriptor_t v_cache,
                                                 size_t pos) {
    return create<Attention>(handle, desc_ptr, out, q, k, v, k_cache, v_cache, pos);
}

infiniStatus_t infiniopGetAttentionWorkspaceSize(infiniopAttentionDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAttention(infiniopAttentionDescriptor_t desc, void *workspace, size_t workspace_size, void *out,
                                 const void *q, const void *k, const void *v, void *k_cache, void *v_cache,
                                 void *stream) {
    return execute<Attention>(desc, {workspace, workspace_size}, stream, out, q, k, v, k_cache, v_cache);
}

infiniStatus_t infiniopDestroyAttentionDescriptor(infiniopAttentionDescriptor_t desc) { return destroy(desc); }

OPERATOR(Attention, Attention::kSignature, .create = "pos");
