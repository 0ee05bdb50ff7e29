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

inline constexpr int kMostFewRows = 16;

// One for each element of a block's part of c.
constexpr int fewRowsThreads(int columnTiles) { return kMostFewRows * 16 * columnTiles; }

// a is row-major and b is column-major.
struct FewRowsParams {
    void *c;
    const void *a;
    const void *b;
    long long cPitch, aPitch, bPitch;
    long long n;
    int m, k;
    float alpha, beta;
};

} // namespace infini::matmul
