#include "infiniop/core/operator.h"
#include "infiniop/attention/cache/cache.h"

#include <infiniop/ops/norm_rope_caching.h>

using namespace infini;

namespace {

struct NormRopeCaching {
    static constexpr Signature kSignature{"norm_rope_caching",
                                          output("q_out").orInPlace("q"),
                                          input("q"),
                                          input("k"),
                                          input("v"),
                                          output("k_cache"),
                                          output("v_cache"),
                                          input("positions"),
                                          input("slot_mapping"),
                                          input("sin_table").orAbsent(),
                                          input("cos_table").orAbsent(),
                                          input("inv_freq").orAbsent(),
                                          input("q_weight").orAbsent(),
                                          input("k_weight").orAbsent(),
                                          input("k_scale").orAbsent(),
                                          input("v_scale").orAbsent()};
    using Args = cache::Args;

    static Plan<Args> plan(const Device &device, const Tensor &q_out, const Tensor &q, const Tensor &k, const Tensor &v,
                           const Tensor &k_cache, const Tensor &v_cache, const Tensor &positions,
                           const Tensor &slot_mapping, const Tensor *sin_table, const Tensor *cos_table,
                           const Tensor *inv_freq, const Tensor *q_weight, const Tensor *k_weight,
                           const Tensor *k_scale, const Tensor *v_scale, int algo, float epsilon, float weight_offset) {
        REQUIRE(algo >= 0 && algo < INFINIOP_ROPE_ALGO_COUNT, kBadParam, "algo is {}; need GPT_J or GPT_NEOX", algo);
        return cache::plan(device, {k_cache, v_cache, k, v, slot_mapping, k_scale, v_scale},
                           {q_out, q, positions, sin_table, cos_table, inv_freq, q_weight, k_weight,
                            algo == INFINIOP_ROPE_ALGO_GPT_J, epsilon, weight_offset});
    }

    static Args bind(void *q_out, const void *q, const void *k, const void *v, void *k_cache, void *v_cache,
                     const void *positions, const void *slot_mapping, const void *sin_table, const void *cos_table,
                     const void *inv_freq, const void *q_weight, const void *k_weight, const void *k_scale,
                     const void *v_scale) {
        return {.parts = {{.y = q_out, .x = q, .weight = q_weight},
                          {.y = k_cache, .x = k, .weight = k_weight, .scale = k_scale},
                          {.y = v_cache, .x = v, .scale = v_scale}},
                .slots = slot_mapping,
                .positions = positions,
                .sin = static_cast<const float *>(sin_table),
                .cos = static_cast<const float *>(cos_table),
                .frequencies = static_cast<const float *>(inv_freq)};
    }
};

} // namespace

infiniStatus_t infiniopCreateNormRoPECachingDescriptor(
    infiniopHandle_t handle, infiniopNormRoPECachingDescriptor_t *desc_ptr, infiniopTensorDescriptor_t q_out,
    infiniopTensorDescriptor_t q, infiniopTensorDescriptor_t k, infiniopTensorDescriptor_t v,
    infiniopTensorDescriptor_t k_cache, infiniopTensorDescriptor_t v_cache, infiniopTensorDescriptor_t positions,
    infiniopTensorDescriptor_t slot_mapping, infiniopTensorDescriptor_t sin_table, infiniopTensorDescriptor_t cos_table,
    infiniopTensorDescriptor_t inv_freq, infiniopTensorDescriptor_t q_weight, infiniopTensorDescriptor_t k_weight,
    infiniopTensorDescriptor_t k_scale, infiniopTensorDescriptor_t v_scale, infiniopRoPEAlgo_t algo, float epsilon,
    float weight_offset) {
    return create<NormRopeCaching>(handle, desc_ptr, q_out, q, k, v, k_cache, v_cache, positions, slot_mapping,
                                   sin_table, cos_table, inv_freq, q_weight, k_weight, k_scale, v_scale,
                                   static_cast<int>(algo), epsilon, weight_offset);
}

infiniStatus_t infiniopGetNormRoPECachingWorkspaceSize(infiniopNormRoPECachingDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopNormRoPECaching(infiniopNormRoPECachingDescriptor_t desc, void *workspace, size_t workspace_size,
                                       void *q_out, const void *q, const void *k, const void *v, void *k_cache,
                                       void *v_cache, const void *positions, const void *slot_mapping,
                                       const void *sin_table, const void *cos_table, const void *inv_freq,
                                       const void *q_weight, const void *k_weight, const void *k_scale,
                                       const void *v_scale, void *stream) {
    return execute<NormRopeCaching>(desc, {workspace, workspace_size}, stream, q_out, q, k, v, k_cache, v_cache,
                                    positions, slot_mapping, sin_table, cos_table, inv_freq, q_weight, k_weight,
                                    k_scale, v_scale);
}

infiniStatus_t infiniopDestroyNormRoPECachingDescriptor(infiniopNormRoPECachingDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(NormRoPECaching, NormRopeCaching::kSignature, .create = "algo epsilon weight_offset");
