#pragma once

#include "infiniop/devices/cpu/device.h"
#include "infiniop/reduce/norm/normalize.h"

namespace infini::norm {

// A dense part of one row.
struct Segment {
    Pointers data; // Moved to the segment's start; null for an absent role.
    int64_t length;
    int64_t visible;
    void *terms;       // Room for the formula's terms, from measure() to apply(); or null.
    int64_t nextBytes; // From x to the x that the thread reads next, for prefetching.
    float epsilon;
    bool stream;
};

// Every F32 is a double, so one type serves all dtypes without changing any result.
using Statistics = Partial<double>;

struct RowKernels {
    Statistics (*measure)(const Segment &segment);
    Statistics (*merge)(std::span<const Statistics> segments);
    void (*apply)(const Segment &segment, const Statistics &row);
    bool keepsTerms;
};

RowKernels rowKernelsFor(cpu::Isa isa, const Rows &rows);

inline constexpr int64_t kColumnsPerTile = 256;

// Normalises up to kColumnsPerTile neighbouring columns.
using ColumnKernel = void (*)(void *y, const void *x, int64_t columns, const Loop::Dim &row, float epsilon);

ColumnKernel columnKernelFor(cpu::Isa isa, Kind kind, Dtype dtype);

} // namespace infini::norm
