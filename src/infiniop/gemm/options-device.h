// What a GEMM can do beyond multiplying, whatever its operands' format. Read by the host and by NVRTC.
#pragma once

namespace infini::gemm {

// Which matrix of a stack each row has. From kSorted to kScattered, matrix g has the positions from offsets[g] up to
// offsets[g + 1], and any row of y that no position reaches becomes anything.
enum class Rows : unsigned char {
    kAll,       // There is one matrix.
    kSegments,  // Matrix g has the rows from offsets[g] up to offsets[g + 1]. Any other row of y becomes 0.
    kSorted,    // Position i stands for row i of both x and y.
    kGathered,  // For row order[i] of x, and row i of y.
    kScattered, // For row i of x, and row order[i] of y.
    kChosen,    // Row i has the matrix order[i], or none if that is out of range. There are no offsets.
};

constexpr bool gathers(Rows rows) { return rows == Rows::kGathered; }
constexpr bool scatters(Rows rows) { return rows == Rows::kScattered; }

struct Activation {
    // From kSwiglu on they are gated: the matrix has a gate's row and an up projection's for each output.
    enum Kind : int { kNone, kSilu, kGelu, kGeluTanh, kSwiglu, kGeglu, kGegluTanh, kClampedSwiglu, kSituglu };

    Kind kind = kNone;
    bool isInterleaved = false; // Whether those rows come in turns. Otherwise all the gates' come first.
    float alpha = 0, limit = 0; // For kClampedSwiglu.

    constexpr bool isGated() const { return kind >= kSwiglu; }
    constexpr int projections() const { return isGated() ? 2 : 1; }
};

} // namespace infini::gemm
