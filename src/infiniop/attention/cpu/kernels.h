// The SIMD parts of attention on the CPU.
#pragma once

#include "infiniop/attention/cpu/tile_modifier.h"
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

// The same in F64, so that any number of Partials add up without drift.
struct alignas(64) WidePartial {
    static int64_t pitchFor(int valueDim) { return sizeof(WidePartial) + roundUp(valueDim, 32) * sizeof(double); }

    double *values() { return reinterpret_cast<double *>(this + 1); }

    double maximum, total;
};

// A tile's rows against the keys [firstKey, endKey) of one head.
struct Task {
    const Problem &problem;
    const Args &args;
    RowTile tile;
    int kvHead;
    int firstKey, endKey;
    Partials partials; // The result, for each row.
    void *scratch;
    const TileModifier *modifier = nullptr;
    void *modifierScratch = nullptr;

    RowScores<kAnyVariant> scoresOf(int row) const {
        return problem.scoresOf<kAnyVariant>(args, tile.sequence, kvHead, tile.firstRow + row);
    }
    void modify(float *scores, int firstRow, int key) const {
        modifier->apply(scores, problem, args, tile, kvHead, firstRow, key, modifierScratch);
    }
    // Whether a mask or a bias touches any of these keys.
    bool hasMaskAt(int first, int count) const {
        return problem.has(kMask | kBias) ||
               (problem.has(kTreeMask) && first + count > tile.sequence.keys - tile.sequence.queries);
    }
};

// Finds consecutive keys and their values, dividing once for each page.
template <class T> void locateKeys(const Task &task, int first, int count, const T **keys, const T **values) {
    const Geometry &g = task.problem;
    for (int i = 0; i < count && g.headsInSlots != 0; ++i) {
        const auto [page, head, row] = g.listedPlaceOf(task.args, task.tile.sequence.index, task.kvHead, first + i);
        keys[i] = static_cast<const T *>(task.args.k) + g.k.of(page, head, row);
        values[i] = static_cast<const T *>(task.args.v) + g.v.of(page, head, row);
    }
    for (int i = 0; i < count && g.headsInSlots == 0;) {
        const int page = g.pageOf<false, kAnyVariant>(task.args, task.tile.sequence.index, (first + i) / g.pageSize);
        for (int row = (first + i) % g.pageSize; row < g.pageSize && i < count; ++row, ++i) {
            keys[i] = static_cast<const T *>(task.args.k) + g.k.of(page, task.kvHead, row);
            values[i] = static_cast<const T *>(task.args.v) + g.v.of(page, task.kvHead, row);
        }
    }
}

struct CpuKernel {
    void (*attend)(const Task &task);
    int mostRows;
    int blockKeys; // Its accumulators round once for so many keys.
    size_t scratchBytes;
    ScoreTile scores; // What it passes to Task::modify()
};

// Puts rows side by side in the lanes of a vector, so that both GEMMs and the softmax need no shuffles.
CpuKernel prefillKernelFor(const cpu::Device &device, const Problem &problem);

// For too few rows to fill the lanes. It reads the cache where it lies, with the head's elements in the lanes.
CpuKernel decodeKernelFor(cpu::Isa isa, const Problem &problem);

struct EpilogueKernels {
    // Adds a partial to the sum, or with `isFirst` replaces the sum by it.
    void (*absorb)(WidePartial &sum, Partial &partial, int valueDim, bool isFirst);
    // Writes a row of out.
    void (*store)(void *out, const float *values, float factor, int valueDim);
};
EpilogueKernels epilogueKernelsFor(cpu::Isa isa, Dtype dtype);

} // namespace infini::attention
