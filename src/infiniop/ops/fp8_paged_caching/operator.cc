#include "infiniop/core/operator.h"
#include "infiniop/attention/cache/cache.h"

#include <infiniop/ops/fp8_paged_caching.h>

using namespace infini;

namespace {

struct Fp8PagedCaching {
    static constexpr Signature kSignature{
        "fp8_paged_caching", output("k_cache"),     output("v_cache"),           input("k"),
        input("v"),          input("slot_mapping"), input("k_scale").orAbsent(), input("v_scale").orAbsent()};
    using Args = cache::Args;

    static Plan<Args> plan(const Device &device, const Tensor &k_cache, const Tensor &v_cache, const Tensor &k,
                           const Tensor &v, const Tensor &slot_mapping, const Tensor *k_scale, const Tensor *v_scale) {
        requireDtype(NAMED(k_cache), {INFINI_DTYPE_F8});
        return cache::plan(device, {k_cache, v_cache, k, v, slot_mapping, k_scale, v_scale});
    }

    static Args bind(void *k_cache, void *v_cache, const void *k, const void *v, const void *slot_mapping,
                     const void *k_scale, const void *v_scale) {
        return {.parts = {{}, {.y = k_cache, .x = k, .scale = k_scale}, {.y = v_cache, .x = v, .scale = v_scale}},
                .slots = slot_mapping};
    }
};

} // namespace

infiniStatus_t infiniopCreateFp8PagedCachingDescriptor(
    infiniopHandle_t handle, infiniopFp8PagedCachingDescriptor_t *desc_ptr, infiniopTensorDescriptor_t k_cache,
    infiniopTensorDescriptor_t v_cache, infiniopTensorDescriptor_t k, infiniopTensorDescriptor_t v,
    infiniopTensorDescriptor_t slot_mapping, infiniopTensorDescriptor_t k_scale, infiniopTensorDescriptor_t v_scale) {
    return create<Fp8PagedCaching>(handle, desc_ptr, k_cache, v_cache, k, v, slot_mapping, k_scale, v_scale);
}

infiniStatus_t infiniopGetFp8PagedCachingWorkspaceSize(infiniopFp8PagedCachingDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopFp8PagedCaching(infiniopFp8PagedCachingDescriptor_t desc, void *workspace, size_t workspace_size,
                                       void *k_cache, void *v_cache, const void *k, const void *v,
                                       const void *slot_mapping, const void *k_scale, const void *v_scale,
                                       void *stream) {
    return execute<Fp8PagedCaching>(desc, {workspace, workspace_size}, stream, k_cache, v_cache, k, v, slot_mapping,
                                    k_scale, v_scale);
}

infiniStatus_t infiniopDestroyFp8PagedCachingDescriptor(infiniopFp8PagedCachingDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(Fp8PagedCaching, Fp8PagedCaching::kSignature);
