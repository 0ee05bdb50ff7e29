// The row of x, which every block keeps in shared memory, and normalises for itself.
#pragma once

#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/gemm/row/cuda/params.h"

namespace infini::row {

// It is padded with zeros to whole steps. Until the last barrier, a thread touches only the packs that it has loaded.
template <class Source, class T> class Input {
public:
    INFINI_INLINE Input(const Params &params, char *shared)
        : params_(params), packs_(params.steps * (Source::kStepK / kSize)), x_(reinterpret_cast<Pack<T> *>(shared)) {}

    INFINI_INLINE Pack<T> *step(int index) const { return x_ + index * (Source::kStepK / kSize); }

    INFINI_INLINE void prefetch() const {
        if (params_.normWeight != nullptr && blockIdx.x == 0 && threadIdx.x == 0)
            prefetchToL2(static_cast<const T *>(params_.normWeight), params_.width);
    }

    // As one group of copies.
    INFINI_INLINE void startLoads() const {
#pragma unroll 1
        for (int i = 0; i < (params_.normWeight != nullptr ? 2 : 1); ++i)
            startLoads(x_ + i * packs_, static_cast<const T *>(i == 0 ? params_.x : params_.normWeight));
        endCopyGroup();
    }

    // After those copies.
    INFINI_INLINE void finish() const {
        if (params_.normWeight != nullptr) normalise();
        __syncthreads();
    }

private:
    static constexpr int kSize = kPackSize<T>;

    // Calls visit(k, place).
    template <class Visit> INFINI_INLINE void forEachPack(Visit visit) const {
#pragma unroll 1
        for (int place = threadIdx.x; place < packs_; place += blockDim.x) visit(place * kSize, place);
    }

    INFINI_INLINE void startLoads(Pack<T> *shared, const T *source) const {
        const int width = params_.width;
        if (__builtin_expect(params_.order == nullptr && misalignmentOf(source) == 0 && width % kSize == 0, 1)) {
            return forEachPack(
                [&](int k, int place) { startCopyToShared(shared + place, source + (k < width ? k : 0), k < width); });
        }
        forEachPack([&](int first, int place) {
            Pack<T> pack{};
#pragma unroll
            for (int i = 0; i < kSize; ++i) {
                const unsigned k =
                    params_.order != nullptr && first < params_.sizeK ? params_.order[first + i] : first + i;
                pack.put(i, k < width ? source[k] : T{});
            }
            shared[place] = pack;
        });
    }

    INFINI_INLINE float sumOfSquares(float scale) const {
        __shared__ float ofWarps[kMostWarps];
        float sum = 0;
        forEachPack([&](int /*k*/, int place) {
            const Pack<T> pack = x_[place];
#pragma unroll
            for (int i = 0; i < kSize; ++i) sum = fmaf(pack[i] * scale, pack[i] * scale, sum);
        });
        sum = reduceLanes<32>(sum, Plus());
        if (threadIdx.x % 32 == 0) ofWarps[threadIdx.x / 32] = sum;
        __syncthreads();
        const unsigned warp = threadIdx.x % kMostWarps;
        return reduceLanes<kMostWarps>(warp < blockDim.x / 32 ? ofWarps[warp] : 0.0F, Plus());
    }

    INFINI_INLINE void normalise() const {
        float scale = 1, meanSquare;
        // A second pass brings squares that have left the range of F32 back into it.
#pragma unroll 1
        for (;;) {
            meanSquare = fmaf(sumOfSquares(scale), __frcp_rn(float(params_.width)), params_.epsilon * scale * scale);
            if (scale != 1 || !(meanSquare > 0x1p126F || meanSquare < 0x1p-100F)) break;
            scale = meanSquare > 1 ? 0x1p-80F : 0x1p96F;
            __syncthreads();
        }
        const float factor = rsqrtf(meanSquare);
        forEachPack([&](int /*k*/, int place) {
            const Pack<T> pack = x_[place], weights = x_[packs_ + place];
            x_[place] = Pack<T>::from([&](int i) { return pack[i] * scale * factor * weights[i]; });
        });
    }

    const Params &params_;
    int packs_;
    Pack<T> *x_;
};

} // namespace infini::row
