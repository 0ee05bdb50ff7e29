#include "infiniop/core/operator.h"
#include "infiniop/attention/sparse/sparse.h"

#include <infiniop/ops/fp8_indexer_quant.h>

using namespace infini;

namespace {

// Validates the queries and both outputs.
sparse::TypedIndexerRows indexerRowsOf(const Tensor &q_fp8, const Tensor &weights_fp32, Named q) {
    requireDtype(q, kHalves);
    requireRank(q, 3, 3);
    const Dims &shape = q.tensor->shape;
    REQUIRE(shape[1] <= 1 << 20 && shape[2] > 0 && shape[2] <= sparse::IndexerRows::kWidest, kBadShape,
            "{} is {}; need heads of 1 to {} elements", q.name, shape, sparse::IndexerRows::kWidest);
    requireDense({q});
    requireTensor(NAMED(q_fp8), INFINI_DTYPE_F8, shape, q);
    requireTensor(NAMED(weights_fp32), kF32, {shape[0], shape[1]}, q);
    return {{shape[0], static_cast<int>(shape[1]), static_cast<int>(shape[2])}, q.tensor->dtype};
}

struct Fp8IndexerQuant {
    static constexpr Signature kSignature{"fp8_indexer_quant", output("q_fp8"), output("weights_fp32"), input("q"),
                                          input("weights")};
    using Args = sparse::IndexerRows::Args;

    static Plan<Args> plan(const Device &device, const Tensor &q_fp8, const Tensor &weights_fp32, const Tensor &q,
                           const Tensor &weights) {
        const auto rows = indexerRowsOf(q_fp8, weights_fp32, NAMED(q));
        requireTensor(NAMED(weights), q.dtype, weights_fp32.shape, NAMED(q));
        return q.empty() ? Plan<Args>{} : planOn(device, rows);
    }

    static Args bind(void *q_fp8, void *weights_fp32, const void *q, const void *weights) {
        return {q_fp8, static_cast<float *>(weights_fp32), nullptr, q, weights};
    }
};

struct FusedFp8Indexer {
    static constexpr Signature kSignature{"fused_fp8_indexer",    output("q_fp8"),      output("weights_fp32"),
                                          output("k_cache"),      input("q_raw"),       input("k_weights"),
                                          input("norm_weight"),   input("norm_bias"),   input("positions"),
                                          input("cos_sin_cache"), input("slot_mapping")};
    using Args = sparse::IndexerRows::Args;

    static Plan<Args> plan(const Device &device, const Tensor &q_fp8, const Tensor &weights_fp32, const Tensor &k_cache,
                           const Tensor &q_raw, const Tensor &k_weights, const Tensor &norm_weight,
                           const Tensor &norm_bias, const Tensor &positions, const Tensor &cos_sin_cache,
                           const Tensor &slot_mapping, uint64_t rope_dim, double eps, double weights_scale) {
        using sparse::kHeadDim;
        auto rows = indexerRowsOf(q_fp8, weights_fp32, NAMED(q_raw));
        REQUIRE(rope_dim >= 2 && rope_dim <= kHeadDim && rope_dim % 2 == 0, kBadParam,
                "rope_dim is {}; need an even number from 2 to {}", rope_dim, kHeadDim);
        rows.rotated = static_cast<int>(rope_dim);
        rows.epsilon = sparse::requirePositive("eps", eps);
        rows.weightsScale = sparse::requirePositive("weights_scale", weights_scale);
        requireShape(NAMED(q_raw), q_raw.narrowed(2, kHeadDim).shape, NAMED(k_cache));
        requireTensor(NAMED(k_cache), INFINI_DTYPE_U8, {kAnyExtent, kAnyExtent, sparse::kIndexerRowBytes},
                      NAMED(q_raw));
        requireTensor(NAMED(k_weights), q_raw.dtype, {rows.tokens, kHeadDim + rows.heads}, NAMED(q_raw));
        for (const Named vector : {NAMED(norm_weight), NAMED(norm_bias)})
            requireTensor(vector, q_raw.dtype, {kHeadDim}, NAMED(q_raw));
        for (const Named list : {NAMED(positions), NAMED(slot_mapping)})
            requireTensor(list, kI64, {rows.tokens}, NAMED(q_raw));
        requireTensor(NAMED(cos_sin_cache), q_raw.dtype, {kAnyExtent, rows.rotated}, NAMED(q_raw));
        REQUIRE(!cos_sin_cache.empty(), kBadShape, "cos_sin_cache has no row");
        rows.positions = indexRange(device, "positions", 0, cos_sin_cache.shape[0] - 1);
        rows.pageSize = k_cache.shape[1];
        rows.slots = indexRange(device, "slot_mapping", 0, k_cache.shape[0] * rows.pageSize - 1, kNegativePadding);
        return rows.tokens == 0 ? Plan<Args>{} : planOn(device, rows);
    }

    static Args bind(void *q_fp8, void *weights_fp32, void *k_cache, const void *q, const void *k_weights,
                     const void *normWeight, const void *normBias, const void *positions, const void *table,
                     const void *slots) {
        requireAligned("k_cache", k_cache, sizeof(float));
        return {q_fp8,     static_cast<float *>(weights_fp32),
                k_cache,   q,
                k_weights, normWeight,
                normBias,  static_cast<const long long *>(positions),
                table,     static_cast<const long long *>(slots)};
    }
};

} // namespace

infiniStatus_t
infiniopCreateFp8IndexerQuantDescriptor(infiniopHandle_t handle, infiniopFp8IndexerQuantDescriptor_t *desc_ptr,
                                        infiniopTensorDescriptor_t q_fp8, infiniopTensorDescriptor_t weights_fp32,
                                        infiniopTensorDescriptor_t q, infiniopTensorDescriptor_t weights) {
    return create<Fp8IndexerQuant>(handle, desc_ptr, q_fp8, weights_fp32, q, weights);
}

infiniStatus_t infiniopFp8IndexerQuant(infiniopFp8IndexerQuantDescriptor_t desc, void *q_fp8, void *weights_fp32,
                                       const void *q, const void *weights, void *stream) {
    return execute<Fp8IndexerQuant>(desc, {}, stream, q_fp8, weights_fp32, q, weights);
}

infiniStatus_t infiniopDestroyFp8IndexerQuantDescriptor(infiniopFp8IndexerQuantDescriptor_t desc) {
    return destroy(desc);
}

infiniStatus_t infiniopCreateFusedFp8IndexerDescriptor(
    infiniopHandle_t handle, infiniopFusedFp8IndexerDescriptor_t *desc_ptr, infiniopTensorDescriptor_t q_fp8,
    infiniopTensorDescriptor_t weights_fp32, infiniopTensorDescriptor_t k_cache, infiniopTensorDescriptor_t q_raw,
    infiniopTensorDescriptor_t k_weights, infiniopTensorDescriptor_t norm_weight, infiniopTensorDescriptor_t norm_bias,
    infiniopTensorDescriptor_t positions, infiniopTensorDescriptor_t cos_sin_cache,
    infiniopTensorDescriptor_t slot_mapping, uint64_t rope_dim, double eps, double weights_scale) {
    return create<FusedFp8Indexer>(handle, desc_ptr, q_fp8, weights_fp32, k_cache, q_raw, k_weights, norm_weight,
                                   norm_bias, positions, cos_sin_cache, slot_mapping, rope_dim, eps, weights_scale);
}

infiniStatus_t infiniopFusedFp8Indexer(infiniopFusedFp8IndexerDescriptor_t desc, void *q_fp8, void *weights_fp32,
                                       void *k_cache, const void *q_raw, const void *k_weights, const void *norm_weight,
                                       const void *norm_bias, const void *positions, const void *cos_sin_cache,
                                       const void *slot_mapping, void *stream) {
    return execute<FusedFp8Indexer>(desc, {}, stream, q_fp8, weights_fp32, k_cache, q_raw, k_weights, norm_weight,
                                    norm_bias, positions, cos_sin_cache, slot_mapping);
}

infiniStatus_t infiniopDestroyFusedFp8IndexerDescriptor(infiniopFusedFp8IndexerDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR_WITHOUT_WORKSPACE(Fp8IndexerQuant, Fp8IndexerQuant::kSignature);
OPERATOR_WITHOUT_WORKSPACE(FusedFp8Indexer, FusedFp8Indexer::kSignature, .create = "rope_dim eps weights_scale");
