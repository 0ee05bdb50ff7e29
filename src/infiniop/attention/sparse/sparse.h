// What surrounds the attention engine in sparse attention: F8 caches, scores, and lists of the keys to attend to.
#pragma once

#include "infiniop/attention/sparse/caches-device.h"
#include "infiniop/core/device.h"
#include "infiniop/core/validate.h"

namespace infini::sparse {

// For F16 or BF16.
template <class Geometry> struct Typed : Geometry { Dtype dtype; };
using TypedIndexerRows = Typed<IndexerRows>;
using TypedCompression = Typed<Compression>;
using TypedSelection = Typed<Selection>;

// Attention of each token's heads over the records that it lists. All tensors are dense.
struct SparseMla {
    struct Args {
        void *out;
        const void *q, *cache, *indices, *lengths;
    };

    int64_t tokens, heads, slotCount;
    int listed;
    float scale;
};

// Returns it as F32.
float requirePositive(const char *name, double value);

// Validates the tensors that both NSA operators have.
Blocks blocksOf(const Device &device, const Tensor &k_cmp, const Tensor &v_cmp, const Tensor &k_cache,
                const Tensor &v_cache, const Tensor &block_tables, const Tensor &seq_lens, int nsa_block_size);

// Of a tensor of rank 3 or 4, whose last dimension is dense.
inline attention::Strides stridesOf(const Tensor &t) {
    return {t.strides[0], t.strides[1], t.rank() == 4 ? t.strides[2] : 0};
}

} // namespace infini::sparse
