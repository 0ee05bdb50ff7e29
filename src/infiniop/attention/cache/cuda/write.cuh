#pragma once

#include "infiniop/attention/cache/cuda/params.h"
#include "infiniop/devices/nvidia/cuda/f8.cuh"
#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"

namespace infini::cache {

// A pack's worth of a head's elements from `first` on. Those from `end` on read as zero and are not written. If
// kAligned, it is a whole aligned pack or nothing.
template <class T, bool kAligned> struct Run {
    static constexpr int kSize = kPackSize<T>;
    int first, end;

    INFINI_INLINE Pack<T> load(const T *head) const {
        if constexpr (kAligned) {
            return first < end ? loadAligned(head + first) : Pack<T>{};
        } else {
            return Slot<T>(first, end).load(head, 1);
        }
    }

    INFINI_INLINE void store(const float (&values)[kSize], T *head) const {
        const Pack<T> pack = Pack<T>::from([&](int i) { return values[i]; });
        if constexpr (kAligned) {
            if (first < end) storeAligned(pack, head + first);
        } else {
            Slot<T>(first, end).store(pack, head, 1);
        }
    }

    template <class Value> INFINI_INLINE void encode(Value value, U8 *head) const {
        U32 words[kSize / 4];
#pragma unroll
        for (int w = 0; w < kSize / 4; ++w) words[w] = encodeFour([&](int i) { return value(4 * w + i); });
        if constexpr (!kAligned) {
#pragma unroll
            for (int i = 0; i < kSize; ++i) {
                if (first + i < end) head[first + i] = U8(words[i / 4] >> i % 4 * 8);
            }
        } else if constexpr (kSize == 8) {
            if (first < end) *reinterpret_cast<U64 *>(head + first) = words[0] | U64(words[1]) << 32;
        } else {
            if (first < end) *reinterpret_cast<U32 *>(head + first) = words[0];
        }
    }
};

// A lane has a run in each half of the rotated elements, or in each half of the rest. So it has both of any pair.
template <class T, bool kAligned> struct Lane {
    static constexpr int kSize = kPackSize<T>;
    Run<T, kAligned> runs[2];
    bool rotates;

    INFINI_INLINE Lane(int lane, const Heads &heads, const PartGrid &grid, bool adjacent)
        : rotates(lane < grid.rotatingLanes) {
        const int start = rotates ? 0 : 2 * heads.pairs;
        const int end = rotates ? 2 * heads.pairs : heads.headDim;
        const int half = rotates ? (adjacent ? grid.rotatingLanes * kSize : heads.pairs) : grid.restLanes * kSize;
        const int first = start + (rotates ? lane : lane - grid.rotatingLanes) * kSize;
        runs[0] = {first, min(start + half, end)};
        runs[1] = {first + half, end};
    }
};

// Those of a lane's pairs: of the elements of its first run, or if pairs are adjacent, of both runs in turn.
template <class T, bool kAligned> struct LaneAngles {
    static constexpr int kSize = kPackSize<T>, kHalf = kSize / 2;
    float sin[kSize], cos[kSize];

    INFINI_INLINE void find(const Params &params, const Lane<T, kAligned> &lane, I64 position) {
        const Layout &layout = params.layout;
        const int first = layout.adjacent ? lane.runs[0].first / 2 : lane.runs[0].first;
        const int second = layout.adjacent ? lane.runs[1].first / 2 : first + kHalf;
        const auto load = [&](float(&entries)[kSize], const float *row) {
            if constexpr (kAligned && kHalf == kPackSize<float>) {
                const Pack<float> packs[] = {loadAligned(row + first), loadAligned(row + second)};
#pragma unroll
                for (int i = 0; i < kSize; ++i) entries[i] = packs[i / kHalf].get(i % kHalf);
            } else {
#pragma unroll
                for (int i = 0; i < kSize; ++i)
                    entries[i] = row[min((i < kHalf ? first : second) + i % kHalf, layout.pairs - 1)];
            }
        };
        if (layout.computesAngles) {
            float frequencies[kSize];
            load(frequencies, params.args.frequencies);
#pragma unroll
            for (int i = 0; i < kSize; ++i) sincospif(halfTurnsOf(position, frequencies[i]), &sin[i], &cos[i]);
        } else {
            load(sin, params.args.sin + position * layout.sinPitch);
            load(cos, params.args.cos + position * layout.cosPitch);
        }
    }

    INFINI_INLINE void rotate(float (&x)[2][kSize], bool adjacent) const {
        const auto turn = [&](int i, float &u, float &v) {
            const float turned = fmaf(u, cos[i], -(v * sin[i]));
            v = fmaf(v, cos[i], u * sin[i]);
            u = turned;
        };
        if (adjacent) {
#pragma unroll
            for (int i = 0; i < kSize; ++i) turn(i, x[i / kHalf][i % kHalf * 2], x[i / kHalf][i % kHalf * 2 + 1]);
        } else {
#pragma unroll
            for (int i = 0; i < kSize; ++i) turn(i, x[0][i], x[1][i]);
        }
    }
};

// Divides as `/` does, by a reciprocal and one correction, but with one reciprocal for many values and no branch.
struct Scale {
    float lift, divisor, reciprocal;

    INFINI_INLINE explicit Scale(float scale)
        : lift(fabsf(scale) < 0x1p-60F ? 0x1p64F : 1.0F), divisor(scale * lift), reciprocal(1 / divisor) {}

    INFINI_INLINE float divide(float value) const {
        const float x = value * lift;
        const float estimate = x * reciprocal;
        const float corrected = fmaf(-fmaf(estimate, divisor, -x), reciprocal, estimate);
        return isnan(corrected) ? estimate : corrected; // An infinity has no remainder.
    }
};

// Divides each head by its root mean square. All lanes of the warp take part.
template <int kSize> INFINI_INLINE void normalise(float (&x)[2][kSize], int lanes, float perElement, float epsilon) {
    const auto meanSquare = [&] {
        float sum = 0;
#pragma unroll
        for (int i = 0; i < 2 * kSize; ++i) sum = fmaf(x[i / kSize][i % kSize], x[i / kSize][i % kSize], sum);
#pragma unroll
        for (int distance = 16; distance > 0; distance /= 2) {
            if (distance < lanes) sum += __shfl_xor_sync(~0U, sum, distance);
        }
        return sum * perElement;
    };
    const auto multiply = [&](float factor) {
#pragma unroll
        for (int i = 0; i < 2 * kSize; ++i) x[i / kSize][i % kSize] *= factor;
    };
    float total = meanSquare() + epsilon;
    const float factor = rescalingFor(total);
    if (__any_sync(~0U, factor != 1)) {
        multiply(factor);
        total = meanSquare() + epsilon * factor * factor;
    }
    multiply(rsqrtf(total));
}

// On a multiprocessor, so that the loads of some hide the arithmetic of others. Before sm_90, five spill.
inline constexpr int kLeastBlocks = __CUDA_ARCH__ >= 900 ? 5 : 4;

template <class T, bool kAligned>
__global__ __launch_bounds__(kThreads, kLeastBlocks) void writeTokens(const __grid_constant__ Params params) {
    constexpr int kSize = kPackSize<T>;
    const Layout &layout = params.layout;
    const int part =
        int(blockIdx.x >= params.grids[kKeys].firstBlock) + int(blockIdx.x >= params.grids[kValues].firstBlock);
    const Heads &heads = layout.parts[part];
    const PartGrid &grid = params.grids[part];
    const Operands &operands = params.args.parts[part];

    const Division inHead = divide(I64(blockIdx.x - grid.firstBlock) * kThreads + threadIdx.x, grid.lanesPerHead);
    const Division inToken = divide(inHead.quotient, grid.groupsPerToken);
    // Threads beyond the last token stay for the shuffles, with no head.
    const I64 token = min(inToken.quotient, layout.tokens - 1);
    const int firstHead = int(inToken.remainder) * params.headsPerThread;
    const int count = inToken.quotient < layout.tokens ? min(heads.count - firstHead, params.headsPerThread) : 0;
    const Lane<T, kAligned> lane(int(inHead.remainder), heads, grid, layout.adjacent);
    const T *source = static_cast<const T *>(operands.x) + token * heads.xTokenStride + firstHead * heads.xHeadStride;
    awaitPreviousKernel();

    Pack<T> packs[kHeadsPerThread][2] = {}, weights[2] = {};
#pragma unroll
    for (int r = 0; r < 2; ++r) {
#pragma unroll
        for (int h = 0; h < kHeadsPerThread; ++h) {
            if (h < count) packs[h][r] = lane.runs[r].load(source + h * heads.xHeadStride);
        }
        if (heads.normalises) weights[r] = lane.runs[r].load(static_cast<const T *>(operands.weight));
    }
    float scales[kHeadsPerThread];
#pragma unroll
    for (int h = 0; h < kHeadsPerThread; ++h)
        scales[h] = heads.isScaled && h < count ? operands.scaleAt((firstHead + h) * heads.scaleStride) : 1.0F;
    LaneAngles<T, kAligned> angles{};
    if (lane.rotates) angles.find(params, lane, max(layout.positions.of(params.args.positions, token), I64(0)));
    const I64 slot = part == kQueries ? token : layout.slots.of(params.args.slots, token);

    const Division page = part == kQueries ? Division{0, token} : divide(max(slot, I64(0)), params.pageSize);
    const I64 row = page.quotient * heads.yPageStride + page.remainder * heads.yRowStride;
    const float perElement = 1 / float(heads.headDim);
#pragma unroll
    for (int h = 0; h < kHeadsPerThread; ++h) {
        if (h >= min(heads.count, params.headsPerThread)) break;
        float x[2][kSize];
#pragma unroll
        for (int i = 0; i < 2 * kSize; ++i) x[i / kSize][i % kSize] = packs[h][i / kSize][i % kSize];
        if (heads.normalises) {
            normalise(x, int(grid.lanesPerHead.value), perElement, layout.epsilon);
#pragma unroll
            for (int i = 0; i < 2 * kSize; ++i)
                x[i / kSize][i % kSize] *= weights[i / kSize][i % kSize] + layout.weightOffset;
        }
        if (h >= count || slot < 0) continue;
        if (lane.rotates) angles.rotate(x, layout.adjacent);
        const I64 at = row + (firstHead + h) * heads.yHeadStride;
        if (heads.encodes) {
            const Scale scale(scales[h]);
#pragma unroll
            for (int r = 0; r < 2; ++r)
                lane.runs[r].encode([&](int i) { return scale.divide(x[r][i]); }, static_cast<U8 *>(operands.y) + at);
        } else {
#pragma unroll
            for (int r = 0; r < 2; ++r) lane.runs[r].store(x[r], static_cast<T *>(operands.y) + at);
        }
    }
}

} // namespace infini::cache
