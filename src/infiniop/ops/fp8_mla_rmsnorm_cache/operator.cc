#include "infiniop/core/operator.h"
#include "infiniop/attention/sparse/sparse.h"

#include <infiniop/ops/fp8_mla_rmsnorm_cache.h>

using namespace infini;

namespace {

struct Fp8MlaRmsnormCache {
    static constexpr Signature kSignature{
        "fp8_mla_rmsnorm_cache", output("cache"),      output("vendor_cache").orAbsent(),
        input("compressed_kv"),  input("norm_weight"), input("rope"),
        input("slot_mapping")};
    using Args = sparse::LatentWrite::Args;

    static Plan<Args> plan(const Device &device, const Tensor &cache, const Tensor *vendor_cache,
                           const Tensor &compressed_kv, const Tensor &norm_weight, const Tensor &rope,
                           const Tensor &slot_mapping, double eps) {
        using namespace sparse;
        requireTensor(NAMED(cache), INFINI_DTYPE_U8, {kAnyExtent, kAnyExtent, kRecordBytes}, NAMED(compressed_kv));
        requireTensor(NAMED(vendor_cache), kBF16, cache.narrowed(2, kKeySize).shape, NAMED(cache));
        requireTensor(NAMED(compressed_kv), kBF16, {kAnyExtent, kLatentSize}, NAMED(cache));
        const int64_t tokens = compressed_kv.shape[0];
        requireTensor(NAMED(norm_weight), kBF16, {kLatentSize}, NAMED(compressed_kv));
        requireTensor(NAMED(rope), kBF16, {tokens, kRotarySize}, NAMED(compressed_kv));
        requireTensor(NAMED(slot_mapping), kI64, {tokens}, NAMED(compressed_kv));
        const LatentWrite problem{
            tokens, indexRange(device, "slot_mapping", 0, cache.shape[0] * cache.shape[1] - 1, kNegativePadding),
            requirePositive("eps", eps)};
        return tokens == 0 ? Plan<Args>{} : planOn(device, problem);
    }

    static Args bind(void *cache, void *decoded, const void *x, const void *weight, const void *rope,
                     const void *slots) {
        requireAligned("cache", cache, sizeof(float));
        return {cache, decoded, x, weight, rope, static_cast<const long long *>(slots)};
    }
};

} // namespace

infiniStatus_t
infiniopCreateFp8MlaRmsnormCacheDescriptor(infiniopHandle_t handle, infiniopFp8MlaRmsnormCacheDescriptor_t *desc_ptr,
                                           infiniopTensorDescriptor_t cache, infiniopTensorDescriptor_t vendor_cache,
                                           infiniopTensorDescriptor_t compressed_kv,
                                           infiniopTensorDescriptor_t norm_weight, infiniopTensorDescriptor_t rope,
                                           infiniopTensorDescriptor_t slot_mapping, double eps) {
    return create<Fp8MlaRmsnormCache>(handle, desc_ptr, cache, vendor_cache, compressed_kv, norm_weight, rope,
                                      slot_mapping, eps);
}

infiniStatus_t infiniopFp8MlaRmsnormCache(infiniopFp8MlaRmsnormCacheDescriptor_t desc, void *cache, void *vendor_cache,
                                          const void *compressed_kv, const void *norm_weight, const void *rope,
                                          const void *slot_mapping, void *stream) {
    return execute<Fp8MlaRmsnormCache>(desc, {}, stream, cache, vendor_cache, compressed_kv, norm_weight, rope,
                                       slot_mapping);
}

infiniStatus_t infiniopDestroyFp8MlaRmsnormCacheDescriptor(infiniopFp8MlaRmsnormCacheDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR_WITHOUT_WORKSPACE(Fp8MlaRmsnormCache, Fp8MlaRmsnormCache::kSignature, .create = "eps");
