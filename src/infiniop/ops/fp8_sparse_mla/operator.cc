#include "infiniop/core/operator.h"
#include "infiniop/attention/attention.h"
#include "infiniop/attention/sparse/sparse.h"
#include "infiniop/core/builder.h"

#include <infiniop/ops/fp8_sparse_mla.h>

using namespace infini;

namespace {

struct Fp8SparseMla {
    static constexpr Signature kSignature{"fp8_sparse_mla",  output("output"), input("query"),
                                          input("kv_cache"), input("indices"), input("topk_lens")};
    struct Args {
        void *output;
        const void *query, *cache, *indices, *lengths;
    };

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &query, const Tensor &kv_cache,
                           const Tensor &indices, const Tensor &topk_lens, float scale) {
        using namespace sparse;
        requireTensor(NAMED(kv_cache), INFINI_DTYPE_U8, {kAnyExtent, 1, kRecordBytes}, NAMED(query));
        requireTensor(NAMED(query), kBF16, {kAnyExtent, kAnyExtent, kKeySize}, NAMED(kv_cache));
        const int64_t tokens = query.shape[0];
        const int64_t heads = query.shape[1];
        requireTensor(NAMED(output), kBF16, {tokens, heads, kLatentSize}, NAMED(query));
        requireTensor(NAMED(indices), kI32, {tokens, 1, kAnyExtent}, NAMED(query));
        requireTensor(NAMED(topk_lens), kI32, {tokens}, NAMED(query));
        const int listed = widthOf(NAMED(indices), 2, 1 << 20);
        REQUIRE(listed > 0, kBadShape, "indices is {}; need lists of 1 entry or more", indices.shape);
        if (output.empty()) return {};

        constexpr int64_t kMostBytes = 128 << 20;
        const int64_t tokenBytes = int64_t{listed} * kKeySize * sizeOf(kBF16);
        const int64_t batch = ceilDiv(tokens, ceilDiv(tokens * tokenBytes, kMostBytes));
        PlanBuilder<Args> steps(device);
        steps.forEachTile(tokens, batch, [&](const Slice &part) {
            const auto ofTokens = [&](const auto &data, const Tensor &layout) {
                return steps.argument(data, layout).slice(0, part);
            };
            const Buffer keys = steps.temporary(kBF16, {part.size, 1, listed, kKeySize});
            const Buffer counts = steps.temporary(kI32, {part.size});
            steps.add(planOn(device, LatentRead{part.size, kv_cache.shape[0], listed}), keys, counts,
                      steps.argument(steps.args.cache, kv_cache), ofTokens(steps.args.indices, indices),
                      ofTokens(steps.args.lengths, topk_lens));
            const Buffer out = ofTokens(steps.args.output, output).unsqueezed(2);
            const Buffer q = ofTokens(steps.args.query, query).unsqueezed(2);
            steps.add(attention::plan(device, {.out = out,
                                               .q = q,
                                               .k = keys,
                                               .v = keys.narrowed(3, kLatentSize),
                                               .lengths = {"topk_lens", &counts},
                                               .scale = scale,
                                               .causal = false}),
                      out, q, keys, keys, counts);
        });
        return steps.finish();
    }

    static Args bind(void *output, const void *query, const void *kv_cache, const void *indices, const void *lengths) {
        requireAligned("kv_cache", kv_cache, sizeof(float));
        return {output, query, kv_cache, indices, lengths};
    }
};

} // namespace

infiniStatus_t infiniopCreateFp8SparseMlaDescriptor(infiniopHandle_t handle, infiniopFp8SparseMlaDescriptor_t *desc_ptr,
                                                    infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t query,
                                                    infiniopTensorDescriptor_t kv_cache,
                                                    infiniopTensorDescriptor_t indices,
                                                    infiniopTensorDescriptor_t topk_lens, float scale) {
    return create<Fp8SparseMla>(handle, desc_ptr, output, query, kv_cache, indices, topk_lens, scale);
}

infiniStatus_t infiniopGetFp8SparseMlaWorkspaceSize(infiniopFp8SparseMlaDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopFp8SparseMla(infiniopFp8SparseMlaDescriptor_t desc, void *workspace, size_t workspace_size,
                                    void *output, const void *query, const void *kv_cache, const void *indices,
                                    const void *topk_lens, void *stream) {
    return execute<Fp8SparseMla>(desc, {workspace, workspace_size}, stream, output, query, kv_cache, indices,
                                 topk_lens);
}

infiniStatus_t infiniopDestroyFp8SparseMlaDescriptor(infiniopFp8SparseMlaDescriptor_t desc) { return destroy(desc); }

OPERATOR(Fp8SparseMla, Fp8SparseMla::kSignature, .create = "scale");
