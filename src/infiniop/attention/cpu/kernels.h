// The SIMD parts of attention on the CPU.
#pragma once

#include "infiniop/attention/attention.h"
#include "infiniop/devices/cpu/device.h"

#include <limits>

namespace infini::attention {

// One row's softmax over some of its keys. Its weighted sum of values follows it in memory.
struct alignas(64) Partial {
    float maximum; // Of the scores; the lowest finite number if there are none.
    float total;   // Of exp(score - maximum).

    float *values() { return reinterpret_cast<float *>(this + 1); }
};

// Partials that are `pitch` bytes apart.
struct Partials {
    static int64_t pitchFor(int valueDim) { return sizeof(Partial) + roundUp(valueDim, 32) * sizeof(float); }

    Partial &operator[](int64_t row) const { return *static_cast<Partial *>(advance(data, row * pitch)); }

    void *data;
    int64_t pitch;
};

// A tile's rows against the keys [firstKey, endKey) of one head.
struct Task {
    const Geometry &geometry;
    const Args &args;
    RowTile tile;
    int kvHead;
    int firstKey, endKey;
    Partials partials; // The result, for each row.
    void *scratch;
};

// Finds consecutive keys and their values, dividing once for each page.
template <class T> void locateKeys(const Task &task, int first, int count, const T **keys, const T **values) {
    const Geometry &g = task.geometry;
    for (int i = 0; i < count && g.headsInSlots != 0; ++i) {
        const auto [page, head, row] = g.listedPlaceOf(task.args, task.tile.sequence.index, task.kvHead, first + i);
        keys[i] = static_cast<const T *>(task.args.k) + g.k.of(page, head, row);
        values[i] = static_cast<const T *>(task.args.v) + g.v.of(page, head, row);
    }
    for (int i = 0; i < count && g.headsInSlots == 0;) {
        const int page = g.pageOf(task.args, task.tile.sequence.index, (first + i) / g.pageSize);
        for (int row = (first + i) % g.pageSize; row < g.pageSize && i < count; ++row, ++i) {
            keys[i] = static_cast<const T *>(task.args.k) + g.k.of(page, task.kvHead, row);
            values[i] = static_cast<const T *>(task.args.v) + g.v.of(page, task.kvHead, row);
        }
    }
}

struct CpuKernel {
    void (*attend)(const Task &task);
    int mostRows;
    size_t scratchBytes;
};

// Puts rows side by side in the lanes of a vector, so that both GEMMs and the softmax need no shuffles.
CpuKernel prefillKernelFor(const cpu::Device &device, const Problem &problem);

// For too few rows to fill the lanes. It reads the cache where it lies, with the head's elements in the lanes.
CpuKernel decodeKernelFor(cpu::Isa isa, const Problem &problem);

// Combines `count` partials of a row, and writes that row of out. It may change them.
using EpilogueKernel = void (*)(void *out, Partials partials, int count, int valueDim);
EpilogueKernel epilogueKernelFor(cpu::Isa isa, Dtype dtype);

} // namespace infini::attention
