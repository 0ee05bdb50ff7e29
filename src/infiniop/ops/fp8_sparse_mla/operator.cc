#include "infiniop/core/operator.h"
#include "infiniop/attention/attention.h"
#include "infiniop/attention/sparse/sparse.h"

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
        const auto planBatch = [&](int64_t count) {
            const Tensor keys = Tensor::dense(kBF16, Dims{count, 1, listed, kKeySize});
            const Tensor counts = Tensor::dense(kI32, Dims{count});
            return std::pair(planOn(device, LatentRead{count, kv_cache.shape[0], listed}),
                             attention::plan(device, {.out = Tensor::dense(kBF16, Dims{count, heads, 1, kLatentSize}),
                                                      .q = Tensor::dense(kBF16, Dims{count, heads, 1, kKeySize}),
                                                      .k = keys,
                                                      .v = keys.narrowed(3, kLatentSize),
                                                      .lengths = {"topk_lens", &counts},
                                                      .scale = scale,
                                                      .causal = false}));
        };
        const std::array batches{planBatch(batch), planBatch((tokens - 1) % batch + 1)};
        WorkspaceLayout layout;
        layout.reserve(batch, tokenBytes);
        const size_t countsOffset = layout.reserve(batch, sizeof(int));
        const size_t scratch =
            layout.reserve(static_cast<int64_t>(std::max(batches[0].second.workspace, batches[1].second.workspace)));
        return {layout.size(), [=](const Args &args, Context context) {
                    requireAligned("kv_cache", args.cache, sizeof(float));
                    int *counts = static_cast<int *>(context.from(countsOffset).workspace);
                    for (int64_t first = 0; first < tokens; first += batch) {
                        const auto &[read, attend] = batches[first + batch < tokens ? 0 : 1];
                        read.run({context.workspace, counts, static_cast<const uint8_t *>(args.cache),
                                  static_cast<const int *>(args.indices) + first * listed,
                                  static_cast<const int *>(args.lengths) + first},
                                 context);
                        attend.run({static_cast<uint16_t *>(args.output) + first * heads * kLatentSize,
                                    static_cast<const uint16_t *>(args.query) + first * heads * kKeySize,
                                    context.workspace, context.workspace, counts},
                                   context.from(scratch));
                    }
                }};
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

#include "infiniop/core/introspection.h"
OPERATOR(Fp8SparseMla, Fp8SparseMla::kSignature, .create = "scale");
