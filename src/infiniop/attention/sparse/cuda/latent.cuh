// Writes the latent cache. A warp has a record, and a lane 16 of its latent values and two of its rotary ones.
#pragma once

#include "infiniop/attention/sparse/cuda/f8.cuh"

namespace infini::sparse {

INFINI_INLINE void storeKey(BF16 *key, const Pack<U32> &codes, float scale, U32 rotary) {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int h = 0; h < 2; ++h) {
        const Pack<F16> values = decodeEight(codes.words[2 * h], codes.words[2 * h + 1]);
        Slot<BF16>(0, 8).store(Pack<BF16>::from([&](int i) { return values[i] * scale; }), key + 16 * lane + 8 * h, 1);
    }
    key[kLatentSize + 2 * lane].bits = U16(rotary), key[kLatentSize + 2 * lane + 1].bits = U16(rotary >> 16);
}

__global__ __launch_bounds__(kThreads) void writeLatents(const LatentWrite p, const LatentWrite::Args args) {
    const I64 token = (I64(blockIdx.x) * kThreads + threadIdx.x) / 32;
    const int lane = threadIdx.x % 32;
    awaitPreviousKernel();

    if (token >= p.tokens) return;
    const I64 slot = args.slots[token];
    Pack<BF16> x[2], weights[2];
#pragma unroll
    for (int h = 0; h < 2; ++h) {
        x[h] = loadEight<BF16>(args.x, token * kLatentSize + 16 * lane + 8 * h);
        weights[h] = loadEight<BF16>(args.weight, 16 * lane + 8 * h);
    }
    const U16 *pair = static_cast<const U16 *>(args.rotary) + token * kRotarySize + 2 * lane;
    const U32 rotary = pair[0] | U32(pair[1]) << 16;
    if (!p.slots.admits(slot)) return;

    float squares = 0, largest = 0;
#pragma unroll
    for (int i = 0; i < 16; ++i) squares = fmaf(x[i / 8][i % 8], x[i / 8][i % 8], squares);
    const float factor = 1 / sqrtf(reduceLanes<32>(squares, Plus()) / kLatentSize + p.epsilon);
#pragma unroll
    for (int h = 0; h < 2; ++h) x[h] = Pack<BF16>::from([&](int i) { return x[h][i] * factor * weights[h][i]; });
#pragma unroll
    for (int i = 0; i < 16; ++i) largest = fmaxf(largest, fabsf(x[i / 8][i % 8]));
    const float scale = reduceLanes<8>(largest, FloatMax()) / kLargestF8;
    Pack<U32> codes;
#pragma unroll
    for (int w = 0; w < 4; ++w)
        codes.words[w] = scale == 0 ? 0 : encodeFour([&](int i) { return x[w / 2][w % 2 * 4 + i] / scale; });

    U32 *record = static_cast<U32 *>(args.cache) + slot * (kRecordBytes / 4);
    Slot<U32>(0, 4).store(codes, record + 4 * lane, 1);
    if (lane % 8 == 0) record[kLatentSize / 4 + lane / 8] = __float_as_uint(scale);
    record[kRotaryOffset / 4 + lane] = rotary;
    if (args.decoded != nullptr) storeKey(static_cast<BF16 *>(args.decoded) + slot * kKeySize, codes, scale, rotary);
}

} // namespace infini::sparse
