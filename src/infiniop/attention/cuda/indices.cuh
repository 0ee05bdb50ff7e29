// What kernels do with the lengths, offsets and tables apart from using them.
#pragma once

#include "infiniop/attention/cuda/params.h"
#include "infiniop/devices/nvidia/cuda/pack.cuh"

namespace infini::attention {

// The tables are needed right after the lengths, and would be a second miss in a row. By one warp of each block.
INFINI_INLINE void prefetchTables(const Params &params) {
    constexpr int kLineBytes = 128;
    const unsigned line = threadIdx.x % 32 * gridDim.x + blockIdx.x;
    if (line < params.tableLines) prefetchLineToL2(static_cast<const char *>(params.args.tables) + line * kLineBytes);
}

// Kernels clamp every index, and so can check them last. By one warp of each block. The last blocks have the least
// other work, and begin.
template <unsigned kMay> INFINI_INLINE void checkSequences(const Params &params) {
#pragma unroll 1
    for (I64 index = I64(gridDim.x - 1 - blockIdx.x) * 32 + threadIdx.x % 32; index < params.geometry.sequences;
         index += I64(gridDim.x) * 32)
        params.geometry.checkSequence<kMay>(params.args, int(index));
}

// The same, for a kernel that does not check pages where it looks them up.
template <unsigned kMay> INFINI_INLINE void checkPages(const Params &params) {
    const Geometry &g = params.geometry;
    const int team = max(int(gridDim.x) / g.sequences, 1); // The blocks that share a sequence.
    const int member = blockIdx.x % team * 32 + threadIdx.x % 32;
#pragma unroll 1
    for (int index = blockIdx.x / team; index < g.sequences; index += gridDim.x / team)
        g.checkPages<kMay>(params.args, index, member, 32 * team);
}

} // namespace infini::attention
