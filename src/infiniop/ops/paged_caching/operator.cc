#include "infiniop/core/operator.h"
#include "infiniop/index/rows/rows.h"

#include <infiniop/ops/paged_caching.h>

using namespace infini;

namespace {

std::optional<rows::IndexedCopy> describeWrite(const Device &device, const Tensor &cache, const Tensor &tokens,
                                               const Tensor &slots) {
    if (tokens.empty()) return {};
    REQUIRE(!cache.empty(), kBadShape, "the cache is {}, which has no slot", cache.shape);
    return rows::IndexedCopy{.elementBytes = sizeOf(cache.dtype),
                             .row = {tokens.shape[2], {tokens.strides[2], cache.strides[3]}},
                             .points = Loop(DimsView(tokens.shape).first(2),
                                            {tokens.strides, Dims{0, cache.strides[1]}, Dims{slots.strides[0], 0}}),
                             .addressing = {.scatters = true,
                                            .type = indexTypeOf(slots.dtype),
                                            .range = indexRange(device, "slot_mapping", 0,
                                                                cache.shape[0] * cache.shape[2] - 1, kNegativePadding),
                                            .pageStride = cache.strides[0],
                                            .pageSize = cache.shape[2],
                                            .rowStride = cache.strides[2]}};
}

struct PagedCaching {
    static constexpr Signature kSignature{"paged_caching", output("k_cache"), output("v_cache"),
                                          input("k"),      input("v"),        input("slot_mapping")};
    using Args = rows::CacheWrite;

    static Plan<Args> plan(const Device &device, const Tensor &k_cache, const Tensor &v_cache, const Tensor &k,
                           const Tensor &v, const Tensor &slot_mapping) {
        requireDtype(NAMED(k_cache), kWordSizedTypes);
        requireSameDtype(NAMED(k_cache), {NAMED(v_cache), NAMED(k), NAMED(v)});
        requireDtype(NAMED(slot_mapping), kIntegers);
        for (const Named cache : {NAMED(k_cache), NAMED(v_cache)}) requireRank(cache, 4, 4);
        requireRank(NAMED(k), 3, 3);
        requireShape(NAMED(v_cache), k_cache.narrowed(3, v_cache.shape[3]).shape, NAMED(k_cache));
        requireShape(NAMED(k), Dims{k.shape[0], k_cache.shape[1], k_cache.shape[3]}, NAMED(k_cache));
        requireShape(NAMED(v), Dims{k.shape[0], v_cache.shape[1], v_cache.shape[3]}, NAMED(v_cache));
        requireShape(NAMED(slot_mapping), Dims{k.shape[0]}, NAMED(k));
        return rows::planCacheWrite(device, describeWrite(device, k_cache, k, slot_mapping),
                                    describeWrite(device, v_cache, v, slot_mapping));
    }
};

} // namespace

infiniStatus_t infiniopCreatePagedCachingDescriptor(infiniopHandle_t handle, infiniopPagedCachingDescriptor_t *desc_ptr,
                                                    infiniopTensorDescriptor_t k_cache,
                                                    infiniopTensorDescriptor_t v_cache, infiniopTensorDescriptor_t k,
                                                    infiniopTensorDescriptor_t v,
                                                    infiniopTensorDescriptor_t slot_mapping) {
    return create<PagedCaching>(handle, desc_ptr, k_cache, v_cache, k, v, slot_mapping);
}

infiniStatus_t infiniopGetPagedCachingWorkspaceSize(infiniopPagedCachingDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopPagedCaching(infiniopPagedCachingDescriptor_t desc, void *workspace, size_t workspace_size,
                                    void *k_cache, void *v_cache, const void *k, const void *v,
                                    const void *slot_mapping, void *stream) {
    return execute<PagedCaching>(desc, {workspace, workspace_size}, stream, k_cache, v_cache, k, v, slot_mapping);
}

infiniStatus_t infiniopDestroyPagedCachingDescriptor(infiniopPagedCachingDescriptor_t desc) { return destroy(desc); }

OPERATOR(PagedCaching, PagedCaching::kSignature);
