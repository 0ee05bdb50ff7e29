// Read by the host and by NVRTC.
#pragma once

#include "common/indices-device.h"

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

namespace infini::cache {

// Queries go to a tensor of tokens, and keys and values to the slots of their caches.
inline constexpr int kQueries = 0, kKeys = 1, kValues = 2, kParts = 3;

struct Operands {
    void *y;
    const void *x, *weight, *scale;

    float scaleAt(long long offset) const { return static_cast<const float *>(scale)[offset]; }
};

struct Args {
    Operands parts[kParts];
    const void *slots, *positions;
    const float *sin, *cos, *frequencies;
};

// A token's heads of one part. Each is dense, and has `pairs` pairs to rotate at its start.
struct Heads {
    int count, headDim, pairs; // All 0 for a part that is absent or empty.
    bool normalises, encodes, isScaled;
    long long xTokenStride, xHeadStride;
    long long yPageStride, yRowStride, yHeadStride; // The queries are the rows of one page.
    long long scaleStride;
};

struct TokenIndices {
    IndexRange range;
    IndexType type;
    long long stride;

    // -1 for padding, and for a fault.
    long long of(const void *data, long long token) const {
        const long long index = readIndex(data, token * stride, type);
        return range.admits(index) ? index : -1;
    }
};

struct Layout {
    Heads parts[kParts];
    long long tokens, pageSize;
    TokenIndices slots, positions;
    long long sinPitch, cosPitch;
    int pairs;
    bool computesAngles, adjacent;
    float epsilon, weightOffset;
};

// An angle in units of pi, from -1 to 1. F32 would have no fraction of a turn left at a position of millions.
inline float halfTurnsOf(long long position, float frequency) {
    constexpr double kTurnsPerRadian = 0.15915494309189535;
    const double turns = static_cast<double>(position) * kTurnsPerRadian * static_cast<double>(frequency);
    return 2 * static_cast<float>(turns - rint(turns));
}

// What to multiply a head by before it is measured again, if its mean square plus epsilon has left the range of F32.
inline float rescalingFor(float meanSquare) {
    if (meanSquare > 0x1p126F) return 0x1p-80F;
    return meanSquare < 0x1p-100F ? 0x1p96F : 1;
}

} // namespace infini::cache
