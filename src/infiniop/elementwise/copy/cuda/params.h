#pragma once

namespace infini::copy {

inline constexpr int kTransposeThreads = 256;
inline constexpr int kSectorBytes = 32;

// dst[c][r] = src[r][c]
struct TransposeParams {
    void *dst;
    const void *src;
    long long rows, columns;
    long long dstPitch, srcPitch;
    unsigned tilesDown, tilesAcross;
};

} // namespace infini::copy
