// What kernels do with the lengths, offsets and tables apart from using them.
#pragma once

#include "infiniop/attention/cuda/params.h"
#include "infiniop/devices/nvidia/cuda/pack.cuh"

namespace infini::attention {

// The lists would otherwise be several misses in a row. By one warp of each block, and before awaitPreviousKernel(),
// since the L2 cache is coherent. The tables' first entries go first.
INFINI_INLINE void prefetchIndices(const Params &params) {
    constexpr int kLineBytes = 128;
    const Geometry &g = params.geometry;
    const unsigned own = threadIdx.x % 32 * gridDim.x + blockIdx.x;
    const auto prefetch = [](const IndexList &list, const void *data, I64 start, unsigned line, int entries) {
        const I64 entry = I64(line) * (kLineBytes / (list.type.bytes == 8 ? 8 : 4));
        if (list.isPresent() && entry < entries)
            prefetchLineToL2(static_cast<const char *>(data) + (start + entry * list.stride) * list.type.bytes);
    };
    prefetch(g.queryStarts, params.args.queryStarts, 0, own, g.sequences + 1);
    prefetch(g.lengths, params.args.lengths, 0, own, g.sequences);
    prefetch(g.tables, params.args.tables, own % g.sequences * g.tablePitch, own / g.sequences,
             g.byPageSize.quotientOf(g.capacity));
}

// For kernels that do not read all sequences anyway. By one warp of each block. The last blocks have the least
// other work, and begin.
template <unsigned kMay> INFINI_INLINE void checkSequences(const Params &params) {
#pragma unroll 1
    for (I64 index = I64(gridDim.x - 1 - blockIdx.x) * 32 + threadIdx.x % 32; index < params.geometry.sequences;
         index += I64(gridDim.x) * 32)
        params.geometry.sequenceAt<kMay, true>(params.args, int(index));
}

} // namespace infini::attention
