#pragma once

#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/reduce/norm/operands-device.h"

namespace infini::norm {

inline constexpr int kMaxBlockThreads = 512;
inline constexpr int kSharedBlockThreads = 128; // The most in a block of several rows.
inline constexpr int kMaxCluster = 16;
inline constexpr int kMergeThreads = 128;
inline constexpr int kColumnThreads = 256;
inline constexpr int kHeldPacks = 8;

// cp.async is a tenth slower if what it copies lies otherwise in the lines of shared memory than in those of the cache.
// The rows of the smallest groups are a pack apart instead, since they are read together and would share banks.
inline constexpr int kLineBytes = 128;
constexpr int stagingAlignmentFor(int groupThreads) { return groupThreads < 8 ? kPackBytes : kLineBytes; }

// How the segments of a row learn each other's statistics.
enum Stage {
    kWholeRow, // There is one segment.
    kCluster,  // Through the shared memory of a cluster.
    kMeasure,  // Through the workspace: this stage, then mergeSegments(), then the next one.
    kApply,
};

struct RowParams {
    Pointers data;
    void *partials; // [row][segment]; after the merge, each row's first stands for the whole row.
    long long rows, width, firstVisible;
    unsigned rowBlocks, segments;
    int segmentLength;
    int stagedPitch; // Bytes of shared memory for one segment of one input.
    float epsilon;
    int rowsAhead;
    bool aligned; // Whether every row of every tensor starts on a pack.
};

struct ColumnParams {
    void *y;
    const void *x;
    long long yStride, xStride, columns;
    Divisor packsPerBatch;
    long long packs;
    int length;
    float epsilon;
    bool aligned; // Whether every pack is whole and aligned, in both tensors.
};

} // namespace infini::norm
