// Runs of one target that would keep a thread of combineRuns waiting on memory for too long. A block takes a few
// columns of one: most of its warps stream the updates through shared memory, and the first adds them up in order.
#pragma once

#include "infiniop/scatter/cuda/sorted.cuh"

namespace infini::scatter {

// The first position in [begin, end) that does not pass the test, of which all that pass come first. By all threads.
template <class Test> INFINI_INLINE I64 partitionPoint(I64 begin, I64 end, Test passes) {
    while (begin < end) {
        const I64 step = (end - begin - 1) / kLongRunThreads + 1;
        const I64 own = begin + threadIdx.x * step;
        const int passed = __syncthreads_count(own < end && passes(own));
        if (passed == 0) break;
        end = min(end, begin + passed * step);
        begin += (passed - 1) * step + 1;
    }
    return begin;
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
        const bool adds = threadIdx.x < columns;
        V total = adds ? widen(output[threadIdx.x * params.outputStride]) : V(0);

        int stage = 0;
        for (I64 first = 0; first < length + rows; first += rows, stage ^= 1) {
            if (threadIdx.x >= 32 && first < length) {
                load(params, tiles[stage], pitch, list + first, int(min(length - first, I64(rows))), columns, updates);
            } else if (adds && first > 0) {
                const V *column = tiles[stage ^ 1] + threadIdx.x * pitch;
                const int count = int(min(length - first + rows, I64(rows)));
                total = params.rule.combine == Combine::kAdd
                            ? follow<Combine::kAdd>(total, column, count, params.rule.alphaAs<V>())
                            : follow<Combine::kMultiply>(total, column, count, V(1));
            }
            __syncthreads();
        }
        if (adds) output[threadIdx.x * params.outputStride] = narrow<T>(total);
    }

private:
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
    __shared__ unsigned candidates[kLongRunThreads / 32];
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
    // A long run also reaches half that far to one side of its probe.
    const auto isCandidate = [&](const Task &task) {
        const Word key = task.list[task.probe].key;
        const auto reaches = [&](I64 at) { return at >= 0 && at < axis.count && task.list[at].key == key; };
        return I64(key) != axis.extent && !reaches(task.probe - longRun) &&
               (reaches(task.probe - longRun / 2) || reaches(task.probe + longRun / 2));
    };
    awaitPreviousKernel();

    for (I64 first = blockIdx.x; first < params.tasks; first += I64(gridDim.x) * kLongRunThreads) {
        const I64 own = first + I64(threadIdx.x) * gridDim.x;
        const unsigned ofWarp = __ballot_sync(~0U, own < params.tasks && isCandidate(taskAt(own)));
        __syncthreads();
        if (threadIdx.x % 32 == 0) candidates[threadIdx.x / 32] = ofWarp;
        __syncthreads();
#pragma unroll 1
        for (int warp = 0; warp < kLongRunThreads / 32; ++warp) {
#pragma unroll 1
            for (unsigned left = candidates[warp]; left != 0; left &= left - 1) {
                const Task task = taskAt(first + I64(32 * warp + __ffs(left) - 1) * gridDim.x);
                const sort::Entry<Word> *list = task.list;
                const Word key = list[task.probe].key;
                const I64 begin = partitionPoint(max(task.probe - longRun, I64(0)), task.probe,
                                                 [&](I64 at) { return list[at].key != key; });
                const I64 end = partitionPoint(task.probe, axis.count, [&](I64 at) { return list[at].key == key; });
                if (end - begin < longRun) continue;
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

} // namespace infini::scatter
