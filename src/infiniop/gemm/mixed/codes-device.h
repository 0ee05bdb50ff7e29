// What quantised weights are made of: weight = value(code) * scale - offset. Also read by NVRTC.
#pragma once

namespace infini::mixed {

enum class Code : unsigned char { kInt4, kInt5, kInt6, kInt8, kF4, kF8 };
enum class Scale : unsigned char { kF16, kBF16, kF32, kF8, kE8M0, kTwoLevel };
// Both are a byte for each group, and refer to codes that are unsigned, as checkpoints have them.
enum class Offset : unsigned char { kNone, kZeroPoint, kMinimum };

constexpr int lowBitsOf(Code code) { return code == Code::kInt8 || code == Code::kF8 ? 8 : 4; }
constexpr int highBitsOf(Code code) { return code == Code::kInt5 ? 1 : (code == Code::kInt6 ? 2 : 0); }
// The unsigned code that has the value 0.
constexpr int centreOf(Code code) { return code >= Code::kF4 ? 0 : 1 << (lowBitsOf(code) + highBitsOf(code) - 1); }

// A GPU's warp multiplies a panel of columns by a chunk of k at a time.
inline constexpr int kPanel = 32, kChunk = 128;

// How many scales a chunk needs for a column, if groups have a multiple of 16 inputs.
constexpr int groupsInChunk(long long groupSize) {
    return groupSize % kChunk == 0 ? 1 : kChunk / static_cast<int>(groupSize & -groupSize);
}

// All about a format that a GPU's kernel is specialised on.
struct Encoding {
    Code code;
    Scale scale;
    Offset offset;
    int groups; // In a chunk: 1, 2, 4 or 8. With 0 a column has one scale, which the epilogue applies.

    // The runs of a chunk in which a column's scale and offset stay the same.
    constexpr int spans() const { return groups > 0 ? groups : 1; }
};

} // namespace infini::mixed
