#include "infiniop/core/operator.h"
#include "infiniop/index/rows/rows.h"

#include <infiniop/ops/kv_caching.h>

using namespace infini;

namespace {

std::optional<rows::IndexedCopy> describeAppend(const Device &device, const Tensor &cache, const Tensor &tokens,
                                                const Tensor &past) {
    if (tokens.empty()) return {};
    Loop points(tokens.shape, {tokens.strides, cache.strides, Dims{past.strides[0], 0, 0, 0}});
    // A row has one index.
    const bool hasRow = points.rank() > 0 && points.dims()[0].strides[2] == 0;
    const Loop::Dim row = points.take(hasRow ? 0 : points.rank());
    return rows::IndexedCopy{
        .elementBytes = sizeOf(cache.dtype),
        .row = row,
        .points = points,
        .addressing = {.scatters = true,
                       .type = indexTypeOf(past.dtype),
                       .range = indexRange(device, "past_kv_lengths", 0, cache.shape[2] - tokens.shape[2]),
                       .pageStride = cache.strides[2]}};
}

struct KvCaching {
    static constexpr Signature kSignature{"kv_caching", output("k_cache"), output("v_cache"),
                                          input("k"),   input("v"),        input("past_kv_lengths")};
    using Args = rows::CacheWrite;

    static Plan<Args> plan(const Device &device, const Tensor &k_cache, const Tensor &v_cache, const Tensor &k,
                           const Tensor &v, const Tensor &past_kv_lengths) {
        requireDtype(NAMED(k_cache), kWordSizedTypes);
        requireSameDtype(NAMED(k_cache), {NAMED(v_cache), NAMED(k), NAMED(v)});
        requireDtype(NAMED(past_kv_lengths), kIntegers);
        for (const Named operand : {NAMED(k_cache), NAMED(v_cache), NAMED(k)}) requireRank(operand, 4, 4);
        const int64_t tokens = k.shape[2];
        REQUIRE(tokens <= k_cache.shape[2], kBadShape, "k is {}, which has more tokens than k_cache {} can hold",
                k.shape, k_cache.shape);
        requireShape(NAMED(v_cache), k_cache.narrowed(3, v_cache.shape[3]).shape, NAMED(k_cache));
        requireShape(NAMED(k), k_cache.narrowed(2, tokens).shape, NAMED(k_cache));
        requireShape(NAMED(v), v_cache.narrowed(2, tokens).shape, NAMED(v_cache));
        requireShape(NAMED(past_kv_lengths), Dims{k.shape[0]}, NAMED(k));
        return rows::planCacheWrite(device, describeAppend(device, k_cache, k, past_kv_lengths),
                                    describeAppend(device, v_cache, v, past_kv_lengths));
    }
};

} // namespace

infiniStatus_t infiniopCreateKVCachingDescriptor(infiniopHandle_t handle, infiniopKVCachingDescriptor_t *desc_ptr,
                                                 infiniopTensorDescriptor_t k_cache, infiniopTensorDescriptor_t v_cache,
                                                 infiniopTensorDescriptor_t k, infiniopTensorDescriptor_t v,
                                                 infiniopTensorDescriptor_t past_kv_lengths) {
    return create<KvCaching>(handle, desc_ptr, k_cache, v_cache, k, v, past_kv_lengths);
}

infiniStatus_t infiniopGetKVCachingWorkspaceSize(infiniopKVCachingDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopKVCaching(infiniopKVCachingDescriptor_t desc, void *workspace, size_t workspace_size,
                                 void *k_cache, void *v_cache, const void *k, const void *v,
                                 const void *past_kv_lengths, void *stream) {
    return execute<KvCaching>(desc, {workspace, workspace_size}, stream, k_cache, v_cache, k, v, past_kv_lengths);
}

infiniStatus_t infiniopDestroyKVCachingDescriptor(infiniopKVCachingDescriptor_t desc) { return destroy(desc); }

OPERATOR(KVCaching, KvCaching::kSignature);
