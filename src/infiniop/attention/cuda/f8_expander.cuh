// The warpgroup of wgmma_prefill.cuh that turns the tiles of an F8 cache, as TMA brings them, into wgmma's operands.
#pragma once

#include "infiniop/attention/cuda/producer.cuh"
#include "infiniop/devices/nvidia/cuda/f8.cuh"

namespace infini::attention {

template <class T, int kWidth, int kKeys, class Codes, class Tiles>
INFINI_INLINE void expandTile(unsigned item, Codes &codePipeline, const char *codes, Tiles &pipeline,
                              SwizzledMatrix<kKeys> tile) {
    // Each pass is a constant offset from the first, and no two lanes meet in a bank.
    constexpr int kLanes = kWidth % 128 == 0 ? 16 : 8, kRowsAtOnce = kWarpgroupThreads / kLanes, kBatch = 4;
    const unsigned thread = threadIdx.x % kWarpgroupThreads;
    const char *source = codes + thread / kLanes * kWidth + thread % kLanes * 8;
    char *target = tile.packAt(thread / kLanes, thread % kLanes * 8);
    codePipeline.consumerWait(item);
    pipeline.producerAcquire(item);
#pragma unroll
    for (int column = 0; column < kWidth; column += 8 * kLanes) {
#pragma unroll
        for (int row = 0; row < kKeys; row += kBatch * kRowsAtOnce) {
            uint2 words[kBatch];
#pragma unroll
            for (int i = 0; i < kBatch; ++i)
                words[i] = *reinterpret_cast<const uint2 *>(source + (row + i * kRowsAtOnce) * kWidth + column);
#pragma unroll
            for (int i = 0; i < kBatch; ++i) {
                const Pack<F16> halves = decodeEight(words[i].x, words[i].y);
                const Pack<T> pack = Pack<T>::from([&](int j) { return halves[j]; });
                const U32 *out = kSame<T, F16> ? halves.words : pack.words;
                *reinterpret_cast<uint4 *>(target + tile.offsetOf(row + i * kRowsAtOnce, column)) = {out[0], out[1],
                                                                                                     out[2], out[3]};
            }
        }
    }
    fenceAsyncProxy();
    __syncwarp();
    codePipeline.release(item);
    pipeline.fullBarrier(item).arrive();
}

template <class T, int kHeadDim, int kValueDim, unsigned kMay>
INFINI_INLINE void expandTiles(Producer<T, kHeadDim, kValueDim, kMay> &producer) {
    unsigned item = 0;
#pragma unroll 1
    for (unsigned number = 0;; ++number) {
        const WorkTile work = producer.take(number);
        if (work.tile.rows == 0) return;
#pragma unroll 1
        for (int left = work.steps; left > 0; --left, ++item) {
            expandTile<T, kHeadDim>(item, producer.keyCodes, producer.keyCodesAt(item), producer.keys,
                                    producer.keysAt(item));
            expandTile<T, kValueDim>(item, producer.valueCodes, producer.valueCodesAt(item), producer.values,
                                     producer.valuesAt(item));
        }
    }
}

} // namespace infini::attention
