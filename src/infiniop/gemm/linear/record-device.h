// A GPU keeps packed weights as [panels][chunks] of records, each with all that a warp needs for that panel and chunk,
// in the order of its lanes. Also read by NVRTC.
#pragma once

#include "infiniop/gemm/mixed/codes-device.h"

namespace infini::linear {

// Where the parts of a record start, in bytes:
//     low bits    [pairs of steps][packs of a lane][lanes][16 bytes]
//     high bits   [pairs of steps][lanes][words]
//     scales      [groups][columns], of which those of two levels are unsigned, and E8M0 is relative to the
//                 column's largest (less than 2^-126 of that is lost)
//     offsets     [spans][columns]
//     the F16 by which those two are multiplied, [columns] each
// A lane's four columns are neighbours: column 8 c + g is at 4 g + c.
struct Record {
    mixed::Encoding encoding;

    constexpr int scaleBytes() const {
        return encoding.scale > mixed::Scale::kF32 ? 1 : (encoding.scale == mixed::Scale::kF32 ? 4 : 2);
    }
    constexpr int highBitsAt() const { return kBytesPerBit * lowBitsOf(encoding.code); }
    constexpr int scalesAt() const { return highBitsAt() + kBytesPerBit * highBitsOf(encoding.code); }
    constexpr int offsetsAt() const { return scalesAt() + encoding.groups * mixed::kPanel * scaleBytes(); }
    constexpr int superScalesAt() const {
        return offsetsAt() + (encoding.offset != mixed::Offset::kNone ? encoding.spans() * mixed::kPanel : 0);
    }
    constexpr int superMinimaAt() const {
        return superScalesAt() + (encoding.scale == mixed::Scale::kTwoLevel ? 2 * mixed::kPanel : 0);
    }
    constexpr int bytes() const {
        return superMinimaAt() + (encoding.offset == mixed::Offset::kMinimum ? 2 * mixed::kPanel : 0);
    }

    static constexpr int kBytesPerBit = mixed::kPanel * mixed::kChunk / 8;
};

} // namespace infini::linear
