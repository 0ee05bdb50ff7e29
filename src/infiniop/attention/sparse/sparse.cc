#include "infiniop/attention/sparse/sparse.h"

#include <cmath>

namespace infini::sparse {

float requirePositive(const char *name, double value) {
    const auto narrow = static_cast<float>(value);
    REQUIRE(narrow > 0 && std::isfinite(narrow), kBadParam, "{} is {}; need a positive F32", name, value);
    return narrow;
}

Blocks blocksOf(const Device &device, const Tensor &k_cmp, const Tensor &v_cmp, const Tensor &k_cache,
                const Tensor &v_cache, const Tensor &block_tables, const Tensor &seq_lens, int nsa_block_size) {
    constexpr int64_t kMost = 1 << 30;
    requireDtype(NAMED(k_cache), kHalves);
    requireRank(NAMED(k_cache), 4, 4);
    requireAlike(NAMED(k_cache), {NAMED(v_cache)});
    const Dims &shape = k_cache.shape;
    REQUIRE(shape[3] == kHeadDim && !k_cache.empty() && k_cache.elements() / kHeadDim <= kMost, kBadShape,
            "k_cache is {}; need 1 to 2^30 heads of size {}", shape, kHeadDim);
    REQUIRE(nsa_block_size > 0 && shape[2] % nsa_block_size == 0, kBadShape,
            "nsa_block_size is {}; need a divisor of the page size {}", nsa_block_size, shape[2]);
    requireSameDtype(NAMED(k_cache), {NAMED(k_cmp)});
    requireShape(NAMED(k_cmp), Dims{shape[0] * shape[2] / nsa_block_size, shape[1], kHeadDim}, NAMED(k_cache));
    requireAlike(NAMED(k_cmp), {NAMED(v_cmp)});
    requireDenseRows({NAMED(k_cmp), NAMED(v_cmp), NAMED(k_cache), NAMED(v_cache)});
    for (const Named list : {NAMED(block_tables), NAMED(seq_lens)}) requireDtype(list, kIntegers);
    requireRank(NAMED(block_tables), 2, 2);
    requireShape(NAMED(seq_lens), Dims{block_tables.shape[0]}, NAMED(block_tables));
    REQUIRE(block_tables.shape[0] <= kMost && block_tables.shape[1] <= kMost / shape[2], kBadShape,
            "block_tables is {}; the limit is 2^30 sequences of 2^30 tokens", block_tables.shape);
    return {.sequences = static_cast<int>(block_tables.shape[0]),
            .kvHeads = static_cast<int>(shape[1]),
            .pages = static_cast<int>(shape[0]),
            .pageSize = static_cast<int>(shape[2]),
            .blockSize = nsa_block_size,
            .capacity = static_cast<int>(block_tables.shape[1] * shape[2]),
            .tables = {indexTypeOf(block_tables.dtype), block_tables.strides[1],
                       indexRange(device, "block_tables", 0, shape[0] - 1)},
            .lengths = {indexTypeOf(seq_lens.dtype), seq_lens.strides[0],
                        indexRange(device, "seq_lens", 0, block_tables.shape[1] * shape[2], kNegativePadding)},
            .tablePitch = block_tables.strides[0]};
}

} // namespace infini::sparse
