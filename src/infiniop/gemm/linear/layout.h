// The one form into which every format of weights is packed:
//     weight(k, n) = (value(code) * scale - offset) * factor
// where k counts along the sum, n the columns, and the scale and the offset are those of k's group.
#pragma once

#include "infiniop/core/buffer.h"

#include <infiniop/ops/pack_weights.h>

namespace infini::linear {

// Columns are stored side by side in strips, so that a vector's lanes are columns and need no sum across them.
inline constexpr int kStripColumns = 48;
// Groups are whole units of k.
inline constexpr int kUnit = 16;
// The k that share the F16 by which GGUF's K-quants multiply their scales.
inline constexpr int kSuperGroup = 256;

// Integers are in two's complement.
enum class Code : uint8_t { kInt4, kInt5, kInt6, kInt8, kF4, kF8 };
enum class Scale : uint8_t { kF16, kBF16, kF32, kF8, kE8M0, kTwoLevel };
// Both are a byte for each group, and refer to codes that are unsigned, as checkpoints have them.
enum class Offset : uint8_t { kNone, kZeroPoint, kMinimum };

constexpr int lowBitsOf(Code code) { return code == Code::kInt8 || code == Code::kF8 ? 8 : 4; }
constexpr int highBitsOf(Code code) { return code == Code::kInt5 ? 1 : (code == Code::kInt6 ? 2 : 0); }
// The unsigned code that has the value 0.
constexpr int centreOf(Code code) { return code >= Code::kF4 ? 0 : 1 << (lowBitsOf(code) + highBitsOf(code) - 1); }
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

// The parts of packed weights. They start with the factor, in F32.
struct Planes {
    explicit Planes(const Layout &layout);

    static Buffer factorIn(const Buffer &packed) { return packed.with(Tensor::dense(kF32, Dims{1})); }
    Buffer orderIn(const Buffer &packed, const Layout &layout) const;

    Plane lowBits, highBits, scales, offsets, superScales, superMinima;
    int64_t orderByte, bytes;
};

// The strips of a tile of columns that starts with one.
Slice stripsOf(const Slice &columns);

infiniopPackedLayout_t exported(const Layout &layout);
// Throws unless it is as exported() left it.
Layout imported(const infiniopPackedLayout_t &layout);
void requirePacked(const Tensor &packed, const Layout &layout);

} // namespace infini::linear
