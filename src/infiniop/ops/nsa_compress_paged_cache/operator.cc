#include "infiniop/core/operator.h"
#include "infiniop/attention/sparse/sparse.h"

#include <infiniop/ops/nsa_compress_paged_cache.h>

using namespace infini;

namespace {

struct NsaCompressPagedCache {
    static constexpr Signature kSignature{"nsa_compress_paged_cache", output("k_cmp"),  output("v_cmp"),
                                          input("k_cache"),           input("v_cache"), input("block_tables"),
                                          input("seq_lens")};
    using Args = sparse::Compression::Args;

    static Plan<Args> plan(const Device &device, const Tensor &k_cmp, const Tensor &v_cmp, const Tensor &k_cache,
                           const Tensor &v_cache, const Tensor &block_tables, const Tensor &seq_lens,
                           int nsa_block_size, int update_last_only) {
        using namespace sparse;
        const Blocks blocks = blocksOf(device, k_cmp, v_cmp, k_cache, v_cache, block_tables, seq_lens, nsa_block_size);
        if (block_tables.empty()) return {};
        return planOn(device, TypedCompression{{blocks,
                                                {stridesOf(k_cmp), stridesOf(v_cmp)},
                                                {stridesOf(k_cache), stridesOf(v_cache)},
                                                update_last_only != 0},
                                               k_cache.dtype});
    }

    static Args bind(void *k_cmp, void *v_cmp, const void *k_cache, const void *v_cache, const void *tables,
                     const void *lengths) {
        return {{k_cmp, v_cmp}, {k_cache, v_cache}, {tables, lengths}};
    }
};

} // namespace

infiniStatus_t infiniopCreateNsaCompressPagedCacheDescriptor(
    infiniopHandle_t handle, infiniopNsaCompressPagedCacheDescriptor_t *desc_ptr, infiniopTensorDescriptor_t k_cmp,
    infiniopTensorDescriptor_t v_cmp, infiniopTensorDescriptor_t k_cache, infiniopTensorDescriptor_t v_cache,
    infiniopTensorDescriptor_t block_tables, infiniopTensorDescriptor_t seq_lens, int nsa_block_size,
    int update_last_only) {
    return create<NsaCompressPagedCache>(handle, desc_ptr, k_cmp, v_cmp, k_cache, v_cache, block_tables, seq_lens,
                                         nsa_block_size, update_last_only);
}

infiniStatus_t infiniopGetNsaCompressPagedCacheWorkspaceSize(infiniopNsaCompressPagedCacheDescriptor_t desc,
                                                             size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopNsaCompressPagedCache(infiniopNsaCompressPagedCacheDescriptor_t desc, void *workspace,
                                             size_t workspace_size, void *k_cmp, void *v_cmp, const void *k_cache,
                                             const void *v_cache, const void *block_tables, const void *seq_lens,
                                             void *stream) {
    return execute<NsaCompressPagedCache>(desc, {workspace, workspace_size}, stream, k_cmp, v_cmp, k_cache, v_cache,
                                          block_tables, seq_lens);
}

infiniStatus_t infiniopDestroyNsaCompressPagedCacheDescriptor(infiniopNsaCompressPagedCacheDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(NsaCompressPagedCache, NsaCompressPagedCache::kSignature, .create = "nsa_block_size update_last_only");
