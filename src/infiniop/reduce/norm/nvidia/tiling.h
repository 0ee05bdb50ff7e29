#pragma once

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/reduce/norm/cuda/params.h"
#include "infiniop/reduce/norm/normalize.h"

namespace infini::norm {

// How rows are laid onto blocks. The segments and the threads fix the order of the sums, so they never depend on the
// number of rows.
struct RowTiling {
    Stage stage; // kMeasure stands for both stages of a split row.
    int64_t segments;
    int segmentLength;
    int threads; // For each segment.
    int held;    // The packs that a thread holds in registers, or 0 if they are staged in shared memory.
    int rowsPerBlock;
    int stagedPitch;
    int sharedBytes;
    bool ragged;   // Which kind of segment: see cuda/ragged_segment.cuh.
    int rowsAhead; // The row that a block prefetches, or 0.
};

RowTiling chooseTiling(const nvidia::Traits &gpu, const Rows &rows);

} // namespace infini::norm
