// Runs of one target that would keep a thread of combineRuns waiting on memory for too long. A block takes a few
// columns of one: most of its warps stream the updates through shared memory, and the first adds them up in order.
#pragma once

#include "infiniop/index/scatter/cuda/sorted.cuh"

namespace infini::scattering {

// Where the run of `key` ends, if it has all entries from its start to `known`. The block's threads each probe one
// place, at steps that grow until one probe is past the end, and then shrink.
template <class Word> INFINI_INLINE I64 endOfRun(const sort::Entry<Word> *list, I64 count, Word key, I64 known) {
    bool isBounded = false;
    for (I64 step = 1; step > 0; step = isBounded ? step / kLongRunThreads : step * kLongRunThreads) {
        const I64 own = known + (threadIdx.x + 1) * step;
        const int within = __syncthreads_count(own < count && list[own].key == key);
        known += within * step;
        isBounded |= within < kLongRunThreads;
    }
    return known + 1;
}

template <class T, class Word> class LongRun {
public:
    using V = Wide<T>;

    // `list` has just the run's entries, and both tensors start at the block's first column.
    static INFINI_INLINE void combine(const SortedParams &params, const sort::Entry<Word> *list, I64 length,
                                      int columns, T *output, const T *updates) {
        __shared__ __align__(kPackBytes) V tiles[2][kTileSize + kMostRunColumns * kPackSize<V>];
        const int shift = params.columnShift;
        const int rows = kTileSize >> shift;
        const int pitch = rows + kPackSize<V>; // Columns start in different banks.
        // Sums of integers need no order, so all lanes of the first warp share them.
        const int column = threadIdx.x & ((1 << shift) - 1);
        const bool leads = threadIdx.x < columns, adds = kIsInteger ? threadIdx.x < 32 && column < columns : leads;
        V total = leads ? widen(output[column * params.outputStride]) : V(0);
        const V alpha = params.rule.alphaAs<V>();

        int stage = 0;
        for (I64 first = 0; first < length + rows; first += rows, stage ^= 1) {
            if (threadIdx.x >= 32 && first < length) {
                load(params, tiles[stage], pitch, list + first, int(min(length - first, I64(rows))), columns, updates);
            } else if (adds && first > 0) {
                const V *terms = tiles[stage ^ 1] + column * pitch;
                const int count = int(min(length - first + rows, I64(rows)));
                if constexpr (kIsInteger) {
#pragma unroll 8
                    for (int row = threadIdx.x >> shift; row < count; row += 32 >> shift) total += alpha * terms[row];
                } else {
                    total = params.rule.combine == Combine::kAdd
                                ? follow<Combine::kAdd>(total, terms, count, alpha)
                                : follow<Combine::kMultiply>(total, terms, count, alpha);
                }
            }
            __syncthreads();
        }
        if constexpr (kIsInteger) {
            for (int distance = 16; distance >= 1 << shift; distance /= 2)
                total += __shfl_xor_sync(~0U, total, distance);
        }
        if (leads) output[column * params.outputStride] = narrow<T>(total);
    }

private:
    static constexpr bool kIsInteger = V(0.5) == V(0);
    static constexpr int kLoaders = kLongRunThreads - 32;
    static constexpr int kEach = 64 / sizeof(V), kTileSize = kEach * kLoaders;

    static INFINI_INLINE void load(const SortedParams &params, V *tile, int pitch, const sort::Entry<Word> *list,
                                   int count, int columns, const T *updates) {
        const int shift = params.columnShift, thread = threadIdx.x - 32;
        const int column = thread & ((1 << shift) - 1);
        const auto rowAt = [&](int i) { return (thread + i * kLoaders) >> shift; };
        if (column >= columns) return;
        Word positions[kEach];
        T values[kEach];
#pragma unroll
        for (int i = 0; i < kEach; ++i) positions[i] = list[min(rowAt(i), count - 1)].position;
#pragma unroll
        for (int i = 0; i < kEach; ++i)
            values[i] = updates[I64(positions[i]) * params.axis.updateStride + column * params.updateStride];
#pragma unroll
        for (int i = 0; i < kEach; ++i) tile[column * pitch + rowAt(i)] = widen(values[i]);
    }

    // Each batch is read ahead of its turn, so that only the latency of the arithmetic remains.
    template <Combine kCombine> static INFINI_INLINE V follow(V total, const V *column, int count, V alpha) {
        constexpr int kPacks = 8, kBatch = kPacks * kPackSize<V>;
        const auto *packs = reinterpret_cast<const Pack<V> *>(column);
        const int batches = count / kBatch;
        Pack<V> next[kPacks];
#pragma unroll
        for (int p = 0; p < kPacks; ++p) next[p] = packs[p];
#pragma unroll 2
        for (int batch = 1; batch <= batches; ++batch) {
#pragma unroll
            for (int p = 0; p < kPacks; ++p) {
                const Pack<V> pack = next[p];
                next[p] = packs[min(batch, batches - 1) * kPacks + p];
#pragma unroll
                for (int i = 0; i < kPackSize<V>; ++i) total = combined(kCombine, total, pack.get(i), alpha);
            }
        }
        for (int i = batches * kBatch; i < count; ++i) total = combined(kCombine, total, column[i], alpha);
        return total;
    }
};

// A task is some columns of a line at one probe. Probes are `longRun` entries apart, so every long run has a first one.
template <class T, class Word, int kCapacity>
__global__
__launch_bounds__(kLongRunThreads) void combineLongRuns(const __grid_constant__ SortedParams params,
                                                        const __grid_constant__ Nest<kOperands, kCapacity> lines) {
    __shared__ I64 starts[kLongRunThreads];
    __shared__ unsigned found[kLongRunThreads / 32];
    const Axis &axis = params.axis;
    const I64 longRun = params.longRun;
    struct Task {
        Offsets<kOperands> line;
        const sort::Entry<Word> *list;
        I64 probe, column;
    };
    const auto taskAt = [&](I64 number) {
        const Division inSlice = divide(number, params.columnGroups);
        const Division inList = divide(inSlice.quotient, params.probes);
        const Offsets<kOperands> line = lines.offsetsAt(inList.quotient);
        return Task{line, static_cast<const sort::Entry<Word> *>(params.entries) + line.of[kList] * axis.count,
                    inList.remainder * longRun, inSlice.remainder << params.columnShift};
    };
    // Where the long run starts whose first probe this is, or -1.
    const auto startOf = [&](const Task &task) -> I64 {
        const Word key = task.list[task.probe].key;
        const auto isInRun = [&](I64 at) { return at >= 0 && at < axis.count && task.list[at].key == key; };
        if (I64(key) == axis.extent || isInRun(task.probe - longRun)) return -1;
        if (!isInRun(task.probe - longRun / 2) && !isInRun(task.probe + longRun / 2)) return -1; // Most end here.
        I64 start = task.probe;
        for (I64 before = start - longRun; start - before > 1;) {
            const I64 middle = before + (start - before) / 2;
            if (isInRun(middle)) {
                start = middle;
            } else {
                before = middle;
            }
        }
        return isInRun(start + longRun - 1) ? start : -1;
    };
    awaitPreviousKernel();

    for (I64 first = blockIdx.x; first < params.tasks; first += I64(gridDim.x) * kLongRunThreads) {
        const I64 own = first + I64(threadIdx.x) * gridDim.x;
        const I64 start = own < params.tasks ? startOf(taskAt(own)) : -1;
        const unsigned ofWarp = __ballot_sync(~0U, start >= 0);
        __syncthreads();
        starts[threadIdx.x] = start;
        if (threadIdx.x % 32 == 0) found[threadIdx.x / 32] = ofWarp;
        __syncthreads();
#pragma unroll 1
        for (int warp = 0; warp < kLongRunThreads / 32; ++warp) {
#pragma unroll 1
            for (unsigned left = found[warp]; left != 0; left &= left - 1) {
                const int finder = 32 * warp + __ffs(left) - 1;
                const Task task = taskAt(first + I64(finder) * gridDim.x);
                const sort::Entry<Word> *list = task.list;
                const Word key = list[task.probe].key;
                const I64 begin = starts[finder], end = endOfRun(list, axis.count, key, begin + longRun - 1);
                LongRun<T, Word>::combine(params, list + begin, end - begin,
                                          int(min(params.width - task.column, I64(1) << params.columnShift)),
                                          static_cast<T *>(params.buffers.output) + task.line.of[kOutput] +
                                              I64(key) * axis.outputStride + task.column * params.outputStride,
                                          static_cast<const T *>(params.buffers.updates) + task.line.of[kUpdates] +
                                              task.column * params.updateStride);
            }
        }
    }
}

} // namespace infini::scattering
