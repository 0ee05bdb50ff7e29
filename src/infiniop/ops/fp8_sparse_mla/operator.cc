#include "infiniop/core/operator.h"
#include "infiniop/attention/sparse/sparse.h"

#include <infiniop/ops/fp8_sparse_mla.h>

#include <cmath>

using namespace infini;

namespace {

struct Fp8SparseMla {
    static constexpr Signature kSignature{"fp8_sparse_mla",  output("output"), input("query"),
                                          input("kv_cache"), input("indices"), input("topk_lens")};
    using Args = sparse::SparseMla::Args;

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
        REQUIRE(std::isfinite(scale), kBadParam, "scale is {}; need a finite number", scale);
        REQUIRE(tokens <= 1 << 30 && heads <= 1 << 30, kBadShape, "query is {}; the limit is 2^30 tokens or heads",
                query.shape);
        return planOn(device, SparseMla{tokens, heads, kv_cache.shape[0], listed, scale});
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
