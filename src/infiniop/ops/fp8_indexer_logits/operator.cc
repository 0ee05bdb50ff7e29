#include "infiniop/core/operator.h"
#include "infiniop/attention/sparse/sparse.h"

#include <infiniop/ops/fp8_indexer_logits.h>

using namespace infini;

namespace {

struct Fp8IndexerLogits {
    static constexpr Signature kSignature{"fp8_indexer_logits", output("logits"),      input("q_fp8"),
                                          input("kv_cache"),    input("block_tables"), input("weights_fp32"),
                                          input("positions"),   input("request_ids")};
    using Args = sparse::IndexerLogits::Args;

    static Plan<Args> plan(const Device &device, const Tensor &logits, const Tensor &q_fp8, const Tensor &kv_cache,
                           const Tensor &block_tables, const Tensor &weights_fp32, const Tensor &positions,
                           const Tensor &request_ids) {
        using namespace sparse;
        requireTensor(NAMED(q_fp8), INFINI_DTYPE_F8, {kAnyExtent, kAnyExtent, kHeadDim}, NAMED(kv_cache));
        const int64_t tokens = q_fp8.shape[0];
        requireTensor(NAMED(logits), kF32, {tokens, kAnyExtent}, NAMED(q_fp8));
        requireTensor(NAMED(kv_cache), INFINI_DTYPE_U8, {kAnyExtent, kScoredPageSize, kIndexerRowBytes}, NAMED(q_fp8));
        requireTensor(NAMED(block_tables), kI32, {kAnyExtent, kAnyExtent}, NAMED(q_fp8));
        requireTensor(NAMED(weights_fp32), kF32, {tokens, q_fp8.shape[1]}, NAMED(q_fp8));
        requireTensor(NAMED(positions), kI64, {tokens}, NAMED(q_fp8));
        requireTensor(NAMED(request_ids), kI32, {tokens}, NAMED(q_fp8));
        const int width = widthOf(NAMED(logits), 1);
        const int tableWidth = widthOf(NAMED(block_tables), 1);
        const int64_t capacity = int64_t{tableWidth} * kScoredPageSize;
        const IndexerLogits problem{
            .tokens = tokens,
            .heads = widthOf(NAMED(q_fp8), 1, IndexerLogits::kMostHeads),
            .width = width,
            .tableWidth = tableWidth,
            .requests = indexRange(device, "request_ids", 0, widthOf(NAMED(block_tables), 0) - 1, kNegativePadding),
            .pages = indexRange(device, "block_tables", 0, kv_cache.shape[0] - 1),
            .positions =
                indexRange(device, "positions", 0, width > capacity ? capacity - 1 : INT64_MAX, kNegativePadding)};
        return logits.empty() ? Plan<Args>{} : planOn(device, problem);
    }

    static Args bind(void *logits, const void *q, const void *kv_cache, const void *tables, const void *weights,
                     const void *positions, const void *requests) {
        requireAligned("kv_cache", kv_cache, sizeof(float));
        return {static_cast<float *>(logits),           static_cast<const uint8_t *>(q),
                static_cast<const uint8_t *>(kv_cache), static_cast<const int *>(tables),
                static_cast<const float *>(weights),    static_cast<const long long *>(positions),
                static_cast<const int *>(requests)};
    }
};

} // namespace

infiniStatus_t
infiniopCreateFp8IndexerLogitsDescriptor(infiniopHandle_t handle, infiniopFp8IndexerLogitsDescriptor_t *desc_ptr,
                                         infiniopTensorDescriptor_t logits, infiniopTensorDescriptor_t q_fp8,
                                         infiniopTensorDescriptor_t kv_cache, infiniopTensorDescriptor_t block_tables,
                                         infiniopTensorDescriptor_t weights_fp32, infiniopTensorDescriptor_t positions,
                                         infiniopTensorDescriptor_t request_ids) {
    return create<Fp8IndexerLogits>(handle, desc_ptr, logits, q_fp8, kv_cache, block_tables, weights_fp32, positions,
                                    request_ids);
}

infiniStatus_t infiniopFp8IndexerLogits(infiniopFp8IndexerLogitsDescriptor_t desc, void *logits, const void *q_fp8,
                                        const void *kv_cache, const void *block_tables, const void *weights_fp32,
                                        const void *positions, const void *request_ids, void *stream) {
    return execute<Fp8IndexerLogits>(desc, {}, stream, logits, q_fp8, kv_cache, block_tables, weights_fp32, positions,
                                     request_ids);
}

infiniStatus_t infiniopDestroyFp8IndexerLogitsDescriptor(infiniopFp8IndexerLogitsDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR_WITHOUT_WORKSPACE(Fp8IndexerLogits, Fp8IndexerLogits::kSignature);
