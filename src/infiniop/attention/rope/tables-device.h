// Read by the host and by NVRTC.
#pragma once

#include "common/indices-device.h"

namespace infini::rope {

inline constexpr int kAxes = 3;

struct Args {
    void *y;
    const void *x;
    const void *positions;
    const void *sin, *cos;
};

// Which axis of position each pair takes: the first, unless it lies in the section of another.
struct Sections {
    long long height = 0, width = 0; // Pairs.
    bool interleaved = false;
};

// A token's heads. Each has `pairs` pairs to rotate, then elements that are only copied.
struct Heads {
    long long count, headDim, pairs;
    long long yStride, xStride;
    bool adjacent; // Whether pair i is the elements 2i and 2i + 1; or else i and i + pairs.
};

struct Tables {
    IndexRange rows;
    long long sinPitch, cosPitch;
    IndexType positionType;
    long long axisStride; // Of the positions; 0 if all axes share one.
    Sections sections;

    // `token` is the offset of its first position.
    long long rowOf(const void *positions, long long token, int axis) const {
        const long long position = readIndex(positions, token + axis * axisStride, positionType);
        return rows.admits(position) ? position : 0;
    }

    int axisOf(long long pair, long long pairs) const {
        if (!sections.interleaved)
            return pair >= pairs - sections.width ? 2 : (pair >= pairs - sections.width - sections.height ? 1 : 0);
        const int axis = static_cast<int>(pair % kAxes);
        return pair < kAxes * (axis == 1 ? sections.height : sections.width) ? axis : 0;
    }
};

} // namespace infini::rope
