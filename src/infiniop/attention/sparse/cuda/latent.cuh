// In both kernels a warp has a record, and a lane 16 of its latent values and two of its rotary ones.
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

// A block has kDecodedRecords entries of a token's list, and first counts the valid ones before them.
__global__ __launch_bounds__(kThreads) void readLatents(const LatentRead p, const LatentRead::Args args) {
    constexpr int kOwn = kDecodedRecords / (kThreads / 32);
    static_assert(kDecodedRecords == 32);
    __shared__ int exchange[kThreads / 32];
    const unsigned blocks = (p.listed + kDecodedRecords - 1) / kDecodedRecords;
    const I64 token = blockIdx.x / blocks;
    const int first = blockIdx.x % blocks * kDecodedRecords, lane = threadIdx.x % 32;
    awaitPreviousKernel();

    const int ofLane = p.slotAt(args, token, first + lane);
    const unsigned valid = __ballot_sync(~0U, ofLane >= 0);
    Pack<U32> codes[kOwn];
    U32 scales[kOwn], rotaries[kOwn];
#pragma unroll
    for (int u = 0; u < kOwn; ++u) {
        const int slot = __shfl_sync(~0U, ofLane, threadIdx.x / 32 * kOwn + u);
        if (slot < 0) continue;
        const U32 *record = reinterpret_cast<const U32 *>(args.cache) + I64(slot) * (kRecordBytes / 4);
        codes[u] = loadWords(record + 4 * lane), scales[u] = record[kLatentSize / 4 + lane / 8],
        rotaries[u] = record[kRotaryOffset / 4 + lane];
    }
    int earlier[] = {0};
#pragma unroll 4
    for (int i = threadIdx.x; i < first; i += kThreads) earlier[0] += p.slotAt(args, token, i) >= 0;
    reduceGroup<kThreads>(earlier, exchange, Plus());
    if (first + kDecodedRecords >= p.listed && threadIdx.x == 0) args.counts[token] = earlier[0] + __popc(valid);
#pragma unroll
    for (int u = 0; u < kOwn; ++u) {
        const int entry = threadIdx.x / 32 * kOwn + u;
        const I64 place = token * p.listed + earlier[0] + __popc(valid & ((1U << entry) - 1));
        if ((valid >> entry & 1) != 0)
            storeKey(static_cast<BF16 *>(args.keys) + place * kKeySize, codes[u], __uint_as_float(scales[u]),
                     rotaries[u]);
    }
}

} // namespace infini::sparse
