#pragma once

#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/index/scatter/targets-device.h"

namespace infini::scattering {

inline constexpr int kThreads = 128;

inline constexpr int kMostLines = 16; // Of a block.

// How a block that walks 2^lineShift lines keeps them in shared memory.
struct Staging {
    int lineShift;
    int lineBytes;    // 0 if it works in global memory.
    bool interleaved; // Whether neighbouring threads move neighbouring lines, rather than neighbours in a line.
};

struct InOrderParams {
    Buffers buffers;
    Axis axis;
    Rule rule;
    long long lines;
    Staging staging;
};

// A thread takes one slot of the slices of all runs that start in one group of entries.
struct SortedParams {
    Buffers buffers;
    Axis axis;
    Rule rule;
    void *entries;
    Divisor count;
    long long entryCount;                        // Of all lists.
    long long width, outputStride, updateStride; // Of a slice.
    Divisor slots, groups;
    long long groupSize;
    long long threads;

    // Runs of at least so many entries are left to the blocks of long_runs.cuh, each of which has 2^columnShift
    // columns.
    long long longRun;
    int columnShift;
    Divisor columnGroups, probes;
    long long tasks;
};

inline constexpr int kLongRunThreads = 32 + 256;
inline constexpr int kMostRunColumns = 8;

} // namespace infini::scattering
