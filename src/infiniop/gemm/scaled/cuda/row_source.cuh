// Lines of 16-bit weights, as a source of the one-row GEMV. A step is 512 bytes of each of 4 lines, of which a lane has
// a pack. So each quad of lanes has another part of K as its row and its column of an mma, whose diagonal is kept.
#pragma once

#include "infiniop/devices/nvidia/cuda/mma.cuh"
#include "infiniop/gemm/row/cuda/gemv.cuh"
#include "infiniop/gemm/scaled/cuda/params.h"

namespace infini::scaled {

// Lines are whole packs, and a multiple of them apart.
template <class T> struct LineSource {
    static constexpr int kLines = kRowSourceLines, kLineBytes = kRowSourceLineBytes;
    static constexpr int kStepK = kLineBytes / sizeof(T), kStageBytes = kLines * kLineBytes;
    static constexpr float kScale = 1;

    class Loader {
    public:
        INFINI_INLINE explicit Loader(const row::Params &params) : params_(params) {}

        INFINI_INLINE void seek(int firstLine) {
#pragma unroll
            for (int i = 0; i < kLines; ++i)
                lines_[i] = reinterpret_cast<const T *>(params_.weights +
                                                        min(firstLine + i, params_.lines - 1) * params_.pitch);
        }

        INFINI_INLINE void prefetch(int step, int steps) const {
#pragma unroll
            for (int i = 0; i < kLines; ++i) prefetchToL2(lines_[i] + step * kStepK, elementsOf(step, steps));
        }

        INFINI_INLINE void copyPacks(int step, char *stage) const {
            const int lane = threadIdx.x % 32, k = step * kStepK + lane * kPackSize<T>;
            const bool isPresent = k < params_.sizeK;
#pragma unroll
            for (int i = 0; i < kLines; ++i)
                startCopyToShared(stage + i * kLineBytes + lane * kPackBytes, lines_[i] + (isPresent ? k : 0),
                                  isPresent);
        }

        INFINI_INLINE void copyInBulk(int step, char *stage, Mbarrier &full) const {
            const int bytes = elementsOf(step, 1) * sizeof(T), own = threadIdx.x % 32 * kPackBytes;
            if (__builtin_expect(bytes < kLineBytes, 0)) {
#pragma unroll
                for (int i = 0; i < kLines && own >= bytes; ++i)
                    *reinterpret_cast<Pack<T> *>(stage + i * kLineBytes + own) = {};
                fenceAsyncProxy();
            }
            if (!isElected()) return;
            full.arriveAndExpect(kLines * bytes);
#pragma unroll
            for (int i = 0; i < kLines; ++i)
                tmaLoadBytes(stage + i * kLineBytes, lines_[i] + step * kStepK, bytes, full, kEvictFirst);
        }

        INFINI_INLINE void copyMisaligned(int step, char *stage) const {
#pragma unroll 1
            for (int at = threadIdx.x % 32, k = step * kStepK + at; at < kStepK; at += 32, k += 32) {
#pragma unroll
                for (int i = 0; i < kLines; ++i)
                    reinterpret_cast<T *>(stage)[i * kStepK + at] = k < params_.sizeK ? lines_[i][k] : T{};
            }
        }

    private:
        INFINI_INLINE int elementsOf(int step, int steps) const {
            return min(steps * kStepK, params_.sizeK - step * kStepK);
        }

        const row::Params &params_;
        const T *lines_[kLines];
    };

    class Multiplier {
    public:
        INFINI_INLINE void add(const char *stage, const Pack<T> *x) {
            const int lane = threadIdx.x % 32;
            const auto *const weights = reinterpret_cast<const Pack<T> *>(stage) + lane;
            Accumulator products[kLines / 2] = {};
            const Pack<T> inputs = x[lane];
            Pack<T> packs[kLines];
#pragma unroll
            for (int i = 0; i < kLines; ++i) packs[i] = weights[32 * i];
#pragma unroll
            for (int i = 0; i < kLines; i += 2) multiplyAddPacks<T>(products[i / 2], packs[i], packs[i + 1], inputs);
#pragma unroll
            for (int i = 0; i < kLines; ++i) {
                const float *const pair = products[i / 2] + i % 2 * 2;
                sums_[i] += ownRow() % 2 == 0 ? pair[0] : pair[1];
            }
        }

        INFINI_INLINE void flush(float *sums) {
            const int lane = threadIdx.x % 32;
            float own = 0;
#pragma unroll
            for (int i = 0; i < kLines; ++i) {
                const float diagonal = __shfl_sync(~0U, sums_[i], ownRow() / 2, 4);
                if (lane % 4 == i) own = diagonal;
                sums_[i] = 0;
            }
#pragma unroll
            for (int distance = 4; distance < 32; distance *= 2) own += __shfl_xor_sync(~0U, own, distance);
            if (lane < kLines) sums[lane] = own;
        }

    private:
        float sums_[kLines] = {};
    };
};

} // namespace infini::scaled
