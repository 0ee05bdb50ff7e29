// The parameters of the tile scheduler and of the epilogue, which do not depend on the operands' format.
#pragma once

#include "common/indices-device.h"
#include "infiniop/gemm/options-device.h"

namespace infini::gemm {

struct RowGroups {
    Rows mode;
    int count, groups; // The rows of y, and the matrices.
    int fanOut;        // Neighbouring rows that have one row of x.
    const int *offsets, *order;
    IndexRange range; // Of the offsets. Is checked for kSegments.
};

// Kernels count a matrix's rows as *places*. With a gate these are 8 gates and their 8 up projections in turns, so
// that a tile, and a thread of an mma, has both halves of its outputs.
struct Columns {
    int count; // Of y
    bool isGated;
    int lineStep, upOffset; // From an output's row of the matrix to the next one's, and from a gate's to its up's.

    static constexpr Columns of(int count, const Activation &activation) {
        if (!activation.isGated()) return {count, false, 1, 0};
        return activation.isInterleaved ? Columns{count, true, 2, 1} : Columns{count, true, 1, count};
    }

    constexpr int places() const { return isGated ? (count + 7) / 8 * 16 : count; }
    // The row of the matrix. Those beyond the end repeat the last output.
    constexpr int lineOf(int column, int isUp) const {
        return (column < count ? column : count - 1) * lineStep + isUp * upOffset;
    }
    constexpr int lineOf(unsigned place) const {
        return lineOf(static_cast<int>(isGated ? place / 16 * 8 + place % 8 : place), static_cast<int>(place / 8 % 2));
    }
};

// How the work is cut up. An item is a tile of rows, by the `cluster` neighbouring tiles of places, by a split of K.
struct Schedule {
    int tileRows, rowUnit; // A group's tiles are about equal, and start at multiples of the unit.
    int tilePlaces, cluster;
    int placeTiles; // Counts those of a cluster as one.
    int steps, stepsPerSplit, splits;
    int band;       // So many tiles of rows go through all places together, and stay in the L2 cache meanwhile.
    unsigned items; // With groups, the most there can be.
};

struct Tile {
    int group;
    int first, count; // Its positions among the rows. There are none when all work is done.
    int place;
    int split, firstStep, steps;
};

// The type of the tensors that only the epilogue touches is a run-time value, so that it multiplies no kernels.
enum class Element : int { kF32, kF16, kBF16, kF8 };

constexpr int bytesOf(Element type) { return type == Element::kF32 ? 4 : type == Element::kF8 ? 1 : 2; }

struct Scales {
    const float *data; // Null for none.
    long long groupStride, lineStride, blockStride;
    int shift; // 2^shift lines share a scale.

    const float *at(int group, int line) const { return data + group * groupStride + (line >> shift) * lineStride; }
};

// The linear part of the epilogue: accumulator * row's scale * column's scale + bias.
struct Terms {
    Scales rowScales, columnScales;
    const void *bias;
    long long biasGroupStride, biasStride;
    Element biasType;
};

// The rest: y = (activation(value) + residual) / scale. For split-K, y is the F32 partial sums [split, row, place].
struct Output {
    void *y;
    const void *residual; // Of the type of y.
    const float *scale;   // For F8.
    long long pitch, residualPitch, splitStride;
    int columns;
    Element type;
    bool hasResidual;
    bool hasQuads; // Whether the rows are whole aligned runs of 4 elements.
    Activation activation;
};

// The usual outputs, whose epilogue is unrolled: testing the options would take several times as long as the work. They
// have whole aligned packs. All but kF32 have the kernel's own 16-bit type.
enum class OutputForm : int { kAny, kHalf, kResidual, kSwiglu, kF32 };

struct Tiling {
    RowGroups rows;
    Columns columns;
    Schedule schedule;
    Terms terms;
    Output output;
};

inline constexpr int kReductionThreads = 128, kSortingThreads = 256;

} // namespace infini::gemm
