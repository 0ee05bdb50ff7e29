// Records as a source of the one-row GEMV. A unit is a panel, and a step is a chunk.
#pragma once

#include "infiniop/gemm/linear/cuda/records.cuh"
#include "infiniop/gemm/row/cuda/gemv.cuh"

namespace infini::linear {

// Records is a RecordSource.
template <class Records, class T> struct PanelSource {
    static constexpr int kLines = kPanel, kStepK = kChunk, kStageBytes = Records::kBytes;
    static constexpr float kScale = Decoder<T, Records>::kShrinkage;

    class Loader {
    public:
        INFINI_INLINE explicit Loader(const row::Params &params) : params_(params) {}

        INFINI_INLINE void seek(int firstLine) {
            panel_ = params_.weights + unsigned(firstLine) / kPanel * params_.pitch;
        }

        INFINI_INLINE void prefetch(int step, int steps) const { prefetchToL2(recordAt(step), steps * kStageBytes); }

        INFINI_INLINE void copyPacks(int step, char *stage) const {
            const int own = threadIdx.x % 32 * kPackBytes;
#pragma unroll
            for (int at = 0; at < kStageBytes; at += 32 * kPackBytes) {
                if (own + at < kStageBytes) startCopyToShared(stage + own + at, recordAt(step) + own + at);
            }
        }

        INFINI_INLINE void copyInBulk(int step, char *stage, Mbarrier &full) const {
            if (!isElected()) return;
            full.arriveAndExpect(kStageBytes);
            tmaLoadBytes(stage, recordAt(step), kStageBytes, full, kEvictFirst);
        }

        INFINI_INLINE void copyMisaligned(int step, char *stage) const {
#pragma unroll 1
            for (int at = threadIdx.x % 32; at < kStageBytes / 4; at += 32)
                reinterpret_cast<U32 *>(stage)[at] = reinterpret_cast<const U32 *>(recordAt(step))[at];
        }

    private:
        INFINI_INLINE const char *recordAt(int step) const { return panel_ + step * kStageBytes; }

        const row::Params &params_;
        const char *panel_;
    };

    // Unless kIsLone, x is in all 8 of mma's rows.
    class Multiplier {
    public:
        INFINI_INLINE Multiplier() {
            if (kIsLone && threadIdx.x == 0) zeros() = {};
        }

        INFINI_INLINE void add(const char *stage, const Pack<T> *x) {
            typename Records::Reader reader;
            reader.open(stage, 0);
            Mainloop::addChunk(acc_, reader, kIsLone ? 8 : 1, [&](int /*r*/, int j) {
                const auto *const own = x + 4 * j + threadIdx.x % 32 / 8;
                return loadFragment<false>(!kIsLone || j == Mainloop::ownPair() ? own : &zeros());
            });
        }

        INFINI_INLINE void flush(float *sums) {
            Mainloop::gatherSpans(acc_);
#pragma unroll
            for (int c = 0; c < 4; ++c) {
                float *const two = acc_[c / 2][0] + c % 2 * 2;
                if (ownColumn() == 0) sums[8 * c + ownRow()] = two[0];
                two[0] = two[1] = 0;
            }
        }

    private:
        static constexpr bool kIsLone = Records::kEncoding.groups >= 4;
        using Mainloop = MmaMainloop<T, 8, Records, kIsLone>;

        static INFINI_INLINE Pack<T> &zeros() {
            __shared__ Pack<T> pack;
            return pack;
        }

        Accumulators<8> acc_ = {};
    };
};

} // namespace infini::linear
