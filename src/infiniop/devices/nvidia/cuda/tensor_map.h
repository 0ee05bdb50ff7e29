#pragma once

namespace infini {

// The width of a swizzled tile in shared memory. In each row, pack p lies at the place p ^ (row % 8).
inline constexpr int kSwizzleBytes = 128;
// The pattern repeats after eight rows, and a tile starts where it does.
inline constexpr int kSwizzlePeriod = 8 * kSwizzleBytes;

// The driver's CUtensorMap, which describes a tensor to TMA.
struct alignas(128) TensorMap {
    unsigned long long opaque[16];
};

} // namespace infini
