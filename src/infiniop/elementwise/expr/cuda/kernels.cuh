// The loops around a generated Body, which has:
//   kSize, kTensors, kPasses, kDense   a chunk's elements; a bit for each tensor whose stride along the row is 1;
//   Anchor                             the type of the first output;
//   kOneRow                            whether all offsets of rows are 0;
//   Inputs                             a chunk of each input;
//   loadEarly, loadLate(chunk, inputs) read those that a reduction needs, and the others;
//   prefetch(chunk)                    asks for the whole row of the first of those, where rows differ;
//   Row                                the reductions' running values, and then their results;
//   pass<n>(chunk, inputs, row)        adds a chunk to the reductions, or in the last pass stores the outputs;
//   finish<n>(params, row)             combines the threads' running values, and computes what follows from them.
#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/elementwise/expr/cuda/convert.cuh"
#include "infiniop/elementwise/expr/cuda/params.h"

namespace infini::expr {

// The same few neighbouring positions in every tensor: a pack of the widest type, and less of the others.
template <class Body> struct Chunk {
    static constexpr int kSize = Body::kSize;
    const Params &params;
    Offsets<Body::kTensors> row;
    I64 first, width;
    bool aligned;        // Whether it is whole or empty, and aligned in every dense tensor. Known when compiling.
    bool leads;          // Whether it stores the row's single results.
    bool inside = false; // Whether it is a chunk's distance from both ends, unless it is empty. Known when compiling.
    unsigned inStep = 0; // If so, a bit for each tensor in which it is an aligned pack.

    // Chunks are aligned in the first output where they can be, so the first may start before the row.
    INFINI_INLINE Chunk(const Params &params, const Offsets<Body::kTensors> &row, I64 index, bool exists, bool aligned)
        : params(params), row(row), first(index * kSize), width(exists ? params.width : 0), aligned(aligned),
          leads(exists && index == 0) {
        using Anchor = typename Body::Anchor;
        if constexpr (kPackSize<Anchor> == kSize && (Body::kDense & 1) != 0)
            first -= aligned ? 0 : misalignmentOf(rowOf<Anchor>(0));
    }

    template <class T> INFINI_INLINE T *rowOf(int tensor) const {
        return static_cast<T *>(params.args.data[tensor]) + row.of[tensor];
    }
    static INFINI_INLINE bool isDense(int tensor) { return (Body::kDense >> tensor & 1) != 0; }
    INFINI_INLINE I64 strideOf(int tensor) const { return isDense(tensor) ? 1 : params.strides[tensor]; }
    INFINI_INLINE bool isAlignedPack(int tensor) const {
        return aligned ? isDense(tensor) : (inStep >> tensor & 1) != 0;
    }
    INFINI_INLINE bool isWhole() const { return aligned || inside || (first >= 0 && first + kSize <= width); }
    // Kernels pass over such a chunk.
    INFINI_INLINE bool isIdle() const { return (width == 0 || first >= width) && !(leads && !aligned); }
    INFINI_INLINE bool has(int i) const { return first + i >= 0 && first + i < width; }

    template <class T> struct alignas(kSize * sizeof(T)) Part { T elements[kSize]; };
    template <class T> INFINI_INLINE bool isOnePart(const T *at, int tensor) const {
        return strideOf(tensor) == 1 && isWhole() && (aligned || reinterpret_cast<U64>(at) % sizeof(Part<T>) == 0);
    }

    template <class T> INFINI_INLINE Pack<T> load(int tensor) const {
        if constexpr (kPackSize<T> == kSize) {
            if (isAlignedPack(tensor)) return loadAligned(rowOf<T>(tensor) + first);
            if (inside && isDense(tensor)) return loadShifted(rowOf<T>(tensor) + first);
            return Slot<T>(first, width).load(rowOf<T>(tensor), strideOf(tensor));
        }
        const T *at = rowOf<T>(tensor) + first * strideOf(tensor);
        Pack<T> pack{};
        if (isOnePart(at, tensor)) {
            const Part<T> part = *reinterpret_cast<const Part<T> *>(at);
            memcpy(&pack, &part, sizeof(part));
        } else {
#pragma unroll
            for (int i = 0; i < kSize; ++i) pack.put(i, has(i) ? at[i * strideOf(tensor)] : T{});
        }
        return pack;
    }

    INFINI_INLINE Pack<I64> iota(int tensor) const {
        return Pack<I64>::from([&](int i) { return row.of[tensor] + (first + i) * strideOf(tensor); });
    }

    // 16-bit outputs are still F32 here, so that they can be rounded in pairs.
    template <class T> INFINI_INLINE void store(int tensor, const Wide<T> (&values)[kSize]) const {
        const Pack<T> pack = Pack<T>::from([&](int i) { return i < kSize ? values[i % kSize] : Wide<T>{}; });
        if constexpr (kPackSize<T> == kSize) {
            if (isAlignedPack(tensor)) return storeAligned(pack, rowOf<T>(tensor) + first);
            return Slot<T>(first, width).store(pack, rowOf<T>(tensor), strideOf(tensor));
        }
        T *at = rowOf<T>(tensor) + first * strideOf(tensor);
        if (isOnePart(at, tensor)) {
            Part<T> part;
            memcpy(&part, &pack, sizeof(part));
            *reinterpret_cast<Part<T> *>(at) = part;
        } else {
#pragma unroll
            for (int i = 0; i < kSize; ++i) {
                if (has(i)) at[i * strideOf(tensor)] = pack.get(i);
            }
        }
    }

    template <class Combine, class V> INFINI_INLINE void reduce(V &running, const V (&values)[kSize]) const {
        if (isWhole()) {
            V combined = values[0]; // Apart from the running value at first, which rounds less.
#pragma unroll
            for (int i = 1; i < kSize; ++i) combined = Combine()(combined, values[i]);
            running = Combine()(running, combined);
            return;
        }
        const Slot<U8> slot(first, width);
#pragma unroll
        for (int i = 0; i < kSize; ++i) {
            if (i >= slot.begin && i < slot.end) running = Combine()(running, values[i]);
        }
    }
};

template <class Body> INFINI_INLINE typename Body::Inputs loadAll(const Chunk<Body> &chunk) {
    typename Body::Inputs inputs{};
    if (chunk.isIdle()) return inputs;
    Body::loadEarly(chunk, inputs);
    Body::loadLate(chunk, inputs);
    return inputs;
}

// kStep gives each reduction shared memory of its own.
template <class Combine, int kStep, class V>
INFINI_INLINE void reduceAcrossThreads(V &running, V identity, int threads) {
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) {
        const V other = __shfl_xor_sync(~0U, running, distance);
        if (distance < threads) running = Combine()(running, other);
    }
    if (threads <= 32) return;
    constexpr int kMostWarps = kMostRowThreads / 32;
    __shared__ V exchange[kMostWarps];
    if (threadIdx.x % 32 == 0) exchange[threadIdx.x / 32] = running;
    __syncthreads();
    const int warp = threadIdx.x % kMostWarps;
    running = reduceLanes<kMostWarps>(warp * 32 < threads ? exchange[warp] : identity, Combine());
}

template <class Body, bool kAligned, int kCapacity>
__global__
__launch_bounds__(kBlockThreads) void mapChunks(const __grid_constant__ Params params,
                                                const __grid_constant__ Nest<Body::kTensors, kCapacity> rows) {
    const auto chunkAt = [&](int u) {
        const Division place =
            divide((I64(blockIdx.x) * kChunksInFlight + u) * kBlockThreads + threadIdx.x, params.chunksPerRow);
        return Chunk<Body>(params, Body::kOneRow ? Offsets<Body::kTensors>{} : rows.offsetsAt(place.quotient),
                           place.remainder, place.quotient < params.rows, kAligned);
    };
    const Chunk<Body> chunks[kChunksInFlight] = {chunkAt(0), chunkAt(1)};
    awaitPreviousKernel();
    const typename Body::Inputs inputs[kChunksInFlight] = {loadAll(chunks[0]), loadAll(chunks[1])};
    typename Body::Row none;
#pragma unroll
    for (int u = 0; u < kChunksInFlight; ++u) {
        if (!chunks[u].isIdle()) Body::template pass<0>(chunks[u], inputs[u], none);
    }
}

template <class Body, int kPass = 0, class ForEachChunk>
INFINI_INLINE void runPasses(const Params &params, typename Body::Row &row, ForEachChunk forEachChunk) {
    forEachChunk(Flag<kPass + 1 == Body::kPasses>(),
                 [&](const Chunk<Body> &chunk, const typename Body::Inputs &inputs) {
                     Body::template pass<kPass>(chunk, inputs, row);
                 });
    if constexpr (kPass + 1 < Body::kPasses) {
        Body::template finish<kPass>(params, row);
        runPasses<Body, kPass + 1>(params, row, forEachChunk);
    }
}

// A group of threads for each row, each with kChunks chunks at a time. If kHolds that is all of them, and the inputs of
// the reductions stay in registers; otherwise each pass reads them again. kInStep is for Chunk::inStep.
template <class Body, int kChunks, bool kHolds, bool kAligned, unsigned kInStep, int kCapacity>
__global__
__launch_bounds__(kMostRowThreads) void reduceChunks(const __grid_constant__ Params params,
                                                     const __grid_constant__ Nest<Body::kTensors, kCapacity> rows) {
    const int threads = params.rowThreads;
    const int lane = threadIdx.x & ((1 << params.rowThreadBits) - 1);
    const I64 index = I64(blockIdx.x) * params.rowsPerBlock + (threadIdx.x >> params.rowThreadBits);
    const bool exists = index < params.rows; // A group without a row still takes part in every barrier.
    const Offsets<Body::kTensors> offsets = rows.offsetsAt(exists ? index : 0);
    const auto chunkAt = [&](I64 u) {
        if constexpr (!kHolds) return Chunk<Body>(params, offsets, u * threads + lane, exists, kAligned);
        if constexpr (kAligned) return Chunk<Body>(params, offsets, unsigned(u) * threads + lane, exists, true);
        // Only a thread's last chunk can be at an end of the row, so the others need no bounds.
        const int inner = max(int(params.chunksPerRow.value) - kEndChunks, 0);
        if (u == kChunks - 1) {
            return Chunk<Body>(params, offsets, lane < kHeadChunks ? lane : lane + inner, exists && lane < kEndChunks,
                               false);
        }
        const int place = int(u) * threads + lane;
        Chunk<Body> chunk(params, offsets, kHeadChunks + place, exists && place < inner, false);
        chunk.inside = true;
        chunk.inStep = kInStep;
        chunk.leads = false;
        return chunk;
    };
    typename Body::Row row;
    awaitPreviousKernel();

    typename Body::Inputs inputs[kChunks] = {};
    const auto forEachChunk = [&](I64 firstChunk, auto visit) {
#pragma unroll
        for (int u = 0; u < kChunks; ++u) {
            if (!chunkAt(firstChunk + u).isIdle()) visit(chunkAt(firstChunk + u), inputs[u]);
        }
    };
    const auto loadEarly = [](const Chunk<Body> &chunk, typename Body::Inputs &loaded) {
        Body::loadEarly(chunk, loaded);
    };
    if constexpr (kHolds) {
        forEachChunk(0, loadEarly);
        if (lane == 0 && params.rowsAhead > 0 && index + params.rowsAhead < params.rows)
            Body::prefetch(Chunk<Body>(params, rows.offsetsAt(index + params.rowsAhead), 0, true, true));
    }
    // A thread's first chunk is often its only one, and then waits for memory just once.
    constexpr bool kLoadsAhead = kHolds && kAligned;
    if (kLoadsAhead && !chunkAt(0).isIdle()) Body::loadLate(chunkAt(0), inputs[0]);
    runPasses<Body>(params, row, [&](auto isLast, auto visit) {
#pragma unroll 1
        for (I64 firstChunk = 0; kHolds ? firstChunk == 0 : firstChunk * threads < params.chunksPerRow.value;
             firstChunk += kChunks) {
            if constexpr (!kHolds) forEachChunk(firstChunk, loadEarly);
            forEachChunk(firstChunk, [&](const Chunk<Body> &chunk, typename Body::Inputs &loaded) {
                if (decltype(isLast)::kSet && !(kLoadsAhead && &loaded == inputs)) Body::loadLate(chunk, loaded);
                visit(chunk, loaded);
            });
        }
    });
}

} // namespace infini::expr
