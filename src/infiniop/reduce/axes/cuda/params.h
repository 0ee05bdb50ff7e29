#pragma once

#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/reduce/axes/operands-device.h"

namespace infini::reduction {

inline constexpr int kThreads = 256;
// The blocks that a grid has for each multiprocessor, unless the states are large.
inline constexpr int kResidentAlong = 4, kResidentAcross = 3;

// A block is made of teams of 2^teamShift threads. A team has 2^columnShift columns of threads, which are its thread
// numbers' low bits. The threads of a column share their outputs, and so do the same columns in `parts` blocks.
struct Teams {
    int teamShift, columnShift;
    long long count; // In each part.
    long long parts;
    Divisor blocksPerPart;
};

// Some of each row of terms, numbered through all of an output's rows.
struct Items {
    Divisor perRow;
    long long count;
};

// For reduceAlong: every row is some edge elements, then aligned packs, then the other edge elements.
struct Cut {
    Items packs, edges;
    int margin; // More edge elements at each end, if the inputs after the first may be aligned otherwise; or 0.
    long long packedElements; // In a row.
    long long strides[kMaxInputs];
};

// For reduceAcross: outputs lie in rows, and a team takes a pack's worth of them for each of its columns.
struct Columns {
    Divisor teamsPerRow;
    long long width;
    long long longer;     // So many of the first outputs have one more term.
    bool areDense;        // In every input.
    bool outputsArePacks; // If the first is aligned.
    long long strides[kKeptOperands];
};

struct Params {
    Args args;
    Labels labels;
    void *partials; // States, as [parts][outputs]. Null if there is no second kernel.
    long long outputs, terms;
    Teams teams;
};

inline constexpr int kPairSide = 16;

struct PairParams {
    Args args;
    long long rows[2], width;
    long long strides[3][3]; // Of x1, x2 and y.
    Divisor tiles[2];
};

} // namespace infini::reduction
