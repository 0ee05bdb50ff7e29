#pragma once

namespace infini::gemm {

inline constexpr int kGemvThreads = 128;
inline constexpr int kColumnPacksInFlight = 4;
inline constexpr int kRowPacksInFlight = 8;
inline constexpr int kLanes = 8; // Threads side by side on a row of a row-major b.

// `vectors` GEMVs, each of a row of a by the matrix b.
struct GemvParams {
    void *c;
    const void *a;
    const void *b;
    float *partials; // [split][vector][n], with split-K.
    long long n, k, splitLength;
    long long aStride; // Along k.
    long long bPitch;
    unsigned columnBlocks, splits, vectors;
    float alpha, beta;
};

// With more, reading a again for every few columns costs what cuBLASLt's larger tiles lose.
inline constexpr int kMostGemvRows = 8;

struct GemvMmaTiling {
    int mostRows; // 4 or 8.

    constexpr int segments() const { return 16 / mostRows; }
    constexpr int columns() const { return 16 / segments(); }
    constexpr int threads() const { return 512 / segments(); }
    constexpr int residentBlocks() const { return 512 / threads(); } // Leaves the registers for all loads in flight.
};

// a is row-major and b is column-major.
struct GemvMmaParams {
    void *c;
    const void *a;
    const void *b;
    long long cPitch, aPitch, bPitch;
    long long n;
    int m, k;
    float alpha, beta;
};

// The tile of a block of a mixed GEMM.
inline constexpr int kMixedRows = 64, kMixedColumns = 32;
inline constexpr int kMixedWarps = 8;

struct MixedParams {
    void *c;
    const void *a;
    const void *b;
    int side;
};

// In shared memory. The padding keeps neighbouring rows in different banks.
struct alignas(16) MixedAccumulators {
    float of[kMixedWarps][kMixedRows][kMixedColumns + 4];
};

} // namespace infini::gemm
