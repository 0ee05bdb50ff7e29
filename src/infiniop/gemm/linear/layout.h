// What every format of weights is packed as:
//     weight(k, n) = (value(code) * scale - offset) * factor
// where k counts along the sum, n the columns, and the scale and the offset are those of k's group. An NVIDIA GPU
// arranges these in records, and every other device in planes.
#pragma once

#include "infiniop/core/buffer.h"
#include "infiniop/gemm/linear/record-device.h"

#include <infiniop/ops/pack_weights.h>

namespace infini::linear {

// Columns are stored side by side in strips, so that a vector's lanes are columns and need no sum across them.
inline constexpr int kStripColumns = 48;
// Groups are whole units of k.
inline constexpr int kUnit = 16;
// The k that share the F16 by which GGUF's K-quants multiply their scales.
inline constexpr int kSuperGroup = 256;

using mixed::Code;
using mixed::Offset;
using mixed::Scale;

// Where a word has the i-th of its fields. With the odd ones in the upper half, one shift gives a pair of neighbours.
constexpr int shiftOfField(int i, int bits) { return i % 2 * 16 + i / 2 * bits; }

struct Layout {
    int64_t columns, sizeK;
    Code code;
    Scale scale;
    Offset offset = Offset::kNone;
    int64_t groups, groupSize;
    bool isOrdered = false; // Whether a list gives the k of each slot, or -1.

    // The places for a k in a column. Those that are padding multiply 0.
    int64_t slots() const { return isOrdered ? groups * groupSize : roundUp(sizeK, kUnit); }
    int64_t strips() const { return ceilDiv(columns, kStripColumns); }
    // Enough for either arrangement, so that a layout is the same on every device.
    int64_t bytes() const;
};

// [strips, lines, kStripColumns]
struct Plane {
    Dtype dtype;
    int64_t lines, firstByte;

    Buffer in(const Buffer &packed, const Layout &layout) const;
    const void *stripAt(const void *packed, int64_t strip) const {
        return advance(packed, firstByte + strip * lines * kStripColumns * sizeOf(dtype));
    }
};

// They start with the factor, in F32. Integer codes are in two's complement.
struct Planes {
    explicit Planes(const Layout &layout);

    static Buffer factorIn(const Buffer &packed) { return packed.with(Tensor::dense(kF32, Dims{1})); }
    Buffer orderIn(const Buffer &packed, const Layout &layout) const;

    Plane lowBits, highBits, scales, offsets, superScales, superMinima;
    int64_t orderByte, bytes;
};

// They follow an F32 for each column: the factor, times the column's only scale or its largest E8M0.
struct Records {
    explicit Records(const Layout &layout);

    Record record;
    int64_t orderByte, firstByte, bytes;
};

// The strips or panels of a tile of columns that starts with one.
Slice inUnitsOf(int width, const Slice &columns);
inline Slice stripsOf(const Slice &columns) { return inUnitsOf(kStripColumns, columns); }

infiniopPackedLayout_t exported(const Layout &layout);
// Throws unless it is as exported() left it.
Layout imported(const infiniopPackedLayout_t &layout);
void requirePacked(const Tensor &packed, const Layout &layout);

} // namespace infini::linear
