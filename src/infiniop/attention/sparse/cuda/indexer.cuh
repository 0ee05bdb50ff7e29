#pragma once

#include "infiniop/attention/sparse/cuda/f8.cuh"
#include "infiniop/devices/nvidia/cuda/index.cuh"

namespace infini::sparse {

// kHeadLanes lanes for each head or key, with kPacks packs each. Those beyond the last repeat it, and write nothing.
template <class T, int kPacks, bool kRotates>
__global__ __launch_bounds__(kThreads) void quantiseIndexerRows(const IndexerRows p, const IndexerRows::Args args,
                                                                const Divisor rowsPerToken) {
    const I64 row = (I64(blockIdx.x) * kThreads + threadIdx.x) / kHeadLanes, rows = p.tokens * rowsPerToken.value;
    const Division at = divide(min(row, rows - 1), rowsPerToken);
    const I64 token = at.quotient;
    const int head = int(at.remainder), first = threadIdx.x % kHeadLanes * 8;
    const bool isKey = kRotates && head == p.heads;
    const T *weights = static_cast<const T *>(args.weights);
    awaitPreviousKernel();

    const T *source =
        isKey ? weights + p.keyOf(token) : static_cast<const T *>(args.q) + (token * p.heads + head) * p.headDim;
    Pack<T> packs[kPacks];
#pragma unroll
    for (int u = 0; u < kPacks; ++u) packs[u] = Slot<T>(first + u * kHeadDim, p.headDim).load(source, 1);
    const float weight = isKey ? 1 : widen(narrow<T>(widen(weights[p.weightOf(token, head)]) * p.weightsScale));
    if constexpr (kRotates) {
        float x[8], mean = 0, variance = 0;
#pragma unroll
        for (int i = 0; i < 8; ++i) mean += x[i] = packs[0][i];
        if (__any_sync(~0U, isKey)) {
            mean = reduceLanes<kHeadLanes>(mean, Plus()) / kHeadDim;
#pragma unroll
            for (int i = 0; i < 8; ++i) variance = fmaf(x[i] - mean, x[i] - mean, variance);
            const float factor = 1 / sqrtf(reduceLanes<kHeadLanes>(variance, Plus()) / kHeadDim + p.epsilon);
            const Pack<T> normWeight = loadEight<T>(args.normWeight, first),
                          normBias = loadEight<T>(args.normBias, first);
#pragma unroll
            for (int i = 0; i < 8; ++i) x[i] = isKey ? fmaf((x[i] - mean) * factor, normWeight[i], normBias[i]) : x[i];
        }
        const T *angles = static_cast<const T *>(args.table) + p.anglesOf(args, token) + first / 2;
#pragma unroll
        for (int i = 0; i < 8; i += 2) {
            if (first + i >= p.rotated) continue;
            const float cosine = widen(angles[i / 2]), sine = widen(angles[(p.rotated + i) / 2]), even = x[i];
            x[i] = even * cosine - x[i + 1] * sine, x[i + 1] = even * sine + x[i + 1] * cosine;
        }
        packs[0] = Pack<T>::from([&](int i) { return x[i]; });
    }

    float largest = 0;
#pragma unroll
    for (int i = 0; i < 8 * kPacks; ++i) largest = fmaxf(largest, fabsf(packs[i / 8][i % 8]));
    const float scale = powerOfTwoScale(reduceLanes<kHeadLanes>(largest, FloatMax()));
    const float factor = __uint_as_float(scale < 0x1p127F ? 0x7F000000 - __float_as_uint(scale) : 0);
    const IndexerRows::Target target = p.targetOf(args, token, head);
    if (row >= rows || target.codes == nullptr) return;
    if (first == 0) *target.scale = weight * scale;
#pragma unroll
    for (int u = 0; u < kPacks; ++u) {
        U8 *codes = target.codes + first + u * kHeadDim;
        const int left = p.headDim - first - u * kHeadDim;
        const U32 words[] = {encodeFour([&](int i) { return packs[u][i] * factor; }),
                             encodeFour([&](int i) { return packs[u][4 + i] * factor; })};
        if (left >= 8 && reinterpret_cast<U64>(codes) % 8 == 0) {
            *reinterpret_cast<uint2 *>(codes) = {words[0], words[1]};
        } else {
#pragma unroll 1
            for (int i = 0; i < min(left, 8); ++i) codes[i] = U8((i < 4 ? words[0] : words[1]) >> i % 4 * 8);
        }
    }
}

// A block has one token and kScoredPages pages. A warp takes 32 keys at a time as the tensor cores' left operand, and
// the heads come from shared memory. A lane has 16 bytes of each half of a key, so those of a head are stored alike.
__global__ __launch_bounds__(kThreads) void scoreKeys(const IndexerLogits p, const IndexerLogits::Args args,
                                                      const Divisor blocksPerToken) {
    extern __shared__ __align__(kPackBytes) char heads[];
    const int padded = (p.heads + 7) / 8 * 8, lane = threadIdx.x % 32;
    float *weights = reinterpret_cast<float *>(heads + padded * kQueryPitchBytes);
    const auto packOfHead = [&](int head, int i, int ofLane) {
        return reinterpret_cast<Pack<F16> *>(heads + head * kQueryPitchBytes) + 4 * i + ofLane;
    };
    const Division at = divide(blockIdx.x, blocksPerToken);
    const I64 token = at.quotient;
    const int firstKey = int(at.remainder) * kScoredPages * kScoredPageSize;
    awaitPreviousKernel();

    const I64 position = args.positions[token];
    for (int i = threadIdx.x; i < padded * 8 && firstKey <= position; i += kThreads) {
        const int head = i / 8;
        const Pack<U8> bytes =
            Slot<U8>(0, head < p.heads ? 16 : 0).load(args.q + (token * p.heads + head) * kHeadDim + i % 8 * 16, 1);
#pragma unroll
        for (int h = 0; h < 2; ++h)
            *packOfHead(head, i % 8 / 4 * 2 + h, i % 4) = decodeEight(bytes.words[2 * h], bytes.words[2 * h + 1]);
        if (i % 8 == 0) weights[head] = head < p.heads ? args.weights[token * p.heads + head] : 0;
    }
    __syncthreads();

#pragma unroll 1
    for (int first = firstKey + threadIdx.x / 32 * 32; first < min(firstKey + kScoredPages * kScoredPageSize, p.width);
         first += kThreads) {
        const U8 *page = p.pageOf(args, token, first / kScoredPageSize);
        float totals[4] = {};
        if (page != nullptr) {
            Pack<U32> codes[4][2];
            float scales[4];
#pragma unroll
            for (int r = 0; r < 4; ++r) {
                const int row = first % kScoredPageSize + 8 * r + ownRow();
#pragma unroll
                for (int u = 0; u < 2; ++u) codes[r][u] = loadWords(page + row * kHeadDim + 64 * u + lane % 4 * 16);
                scales[r] = reinterpret_cast<const float *>(page + kScoredPageSize * kHeadDim)[row];
            }
            Pack<F16> keys[4][4];
#pragma unroll
            for (int i = 0; i < 16; ++i)
                keys[i / 4][i % 4] =
                    decodeEight(codes[i / 4][i % 4 / 2].words[i % 2 * 2], codes[i / 4][i % 4 / 2].words[i % 2 * 2 + 1]);
#pragma unroll 2
            for (int head = 0; head < padded; head += 8) {
                Accumulator dots[2] = {};
#pragma unroll
                for (int i = 0; i < 4; ++i) {
                    const Pack<F16> q = *packOfHead(head + ownRow(), i, lane % 4);
#pragma unroll
                    for (int r = 0; r < 2; ++r) multiplyAddPacks(dots[r], keys[2 * r][i], keys[2 * r + 1][i], q);
                }
                const float2 weight = *reinterpret_cast<const float2 *>(weights + head + ownColumn());
#pragma unroll
                for (int i = 0; i < 8; ++i)
                    totals[i / 2] = fmaf(i % 2 == 0 ? weight.x : weight.y,
                                         fmaxf(scales[i / 2] * dots[i / 4][i % 4], 0.0F), totals[i / 2]);
            }
        }
        float own = 0;
#pragma unroll
        for (int r = 0; r < 4; ++r) {
            const float total = reduceLanes<4>(totals[r], Plus());
            if (r == lane % 4) own = total;
        }
        const int key = first + lane % 4 * 8 + ownRow();
        if (key < p.width)
            args.logits[token * p.width + key] = page != nullptr && key <= position ? own : __int_as_float(0xFF800000);
    }
}

} // namespace infini::sparse
