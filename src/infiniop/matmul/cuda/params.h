#pragma once

namespace infini::matmul {

inline constexpr int kVectorThreads = 128;
inline constexpr int kColumnPacksInFlight = 4;
inline constexpr int kRowPacksInFlight = 8;
inline constexpr int kLanes = 8; // Threads side by side on a row of a row-major b.

// `vectors` products of a row of a with the matrix b.
struct VectorParams {
    void *c;
    const void *a;
    const void *b;
    float *partials; // [slab][vector][n], if k is cut into several slabs.
    long long n, k, slabDepth;
    long long aStride; // Along k.
    long long bPitch;
    unsigned columnBlocks, slabs, vectors;
    float alpha, beta;
};

} // namespace infini::matmul
