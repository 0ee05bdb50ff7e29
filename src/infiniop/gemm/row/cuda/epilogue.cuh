// From the warps' sums to y.
#pragma once

#include "infiniop/gemm/cuda/output.cuh"
#include "infiniop/gemm/row/cuda/stream.cuh"

namespace infini::row {

// An element that is converted only when it is needed, so that nothing waits for its load until then.
struct LateElement {
    U32 bits = 0;

    INFINI_INLINE void load(const void *data, I64 offset, gemm::Element type) {
        if (type == gemm::Element::kF32) bits = static_cast<const U32 *>(data)[offset];
        if (type != gemm::Element::kF32) bits = static_cast<const U16 *>(data)[offset];
    }
    INFINI_INLINE float as(gemm::Element type) const {
        if (type == gemm::Element::kF16) return widen(F16{U16(bits)});
        return __uint_as_float(bits << (type == gemm::Element::kF32 ? 0 : 16));
    }
};

// A thread finishes one element of y. Warp w leaves its sums of unit u at the place u + w, which no other pair has.
template <class Source> class Epilogue {
public:
    INFINI_INLINE Epilogue(const Params &params, const Share<Source> &share) : params_(params) {
        const bool isGated = params.output.activation.isGated(), isInterleaved = isGated && share.halves == 1;
        const int line = threadIdx.x << isInterleaved, unit = line / Source::kLines;
        column_ = (share.firstUnit * Source::kLines >> isInterleaved) + threadIdx.x;
        projections_ = unit >= share.units || column_ >= params.output.columns ? 0 : (isGated ? 2 : 1);
#pragma unroll
        for (int p = 0; p < 2; ++p) {
            const unsigned own = unit * share.halves + (isInterleaved ? 0 : p);
            const int firstWarp = own * params.steps / share.stepsOfWarp;
            warps_[p] = ((own + 1) * params.steps - 1) / share.stepsOfWarp + 1 - firstWarp;
            firstSum_[p] = (own + firstWarp) * Source::kLines + line % Source::kLines + (isInterleaved ? p : 0);
        }
    }

    INFINI_INLINE void startLoads() {
        const gemm::Terms &terms = params_.terms;
        const gemm::Output &out = params_.output;
        if (projections_ > 0 && out.hasResidual) residual_.load(out.residual, column_, out.type);
#pragma unroll
        for (int p = 0; p < 2; ++p) {
            if (p >= projections_) break;
            scales_[p] = gemm::scaleAt(terms.columnScales, 0, lineOf(p));
            if (terms.bias != nullptr) biases_[p].load(terms.bias, lineOf(p) * terms.biasStride, terms.biasType);
        }
    }

    INFINI_INLINE void write(const float *sums) const {
        if (projections_ == 0) return;
        const gemm::Output &out = params_.output;
        float values[2][1] = {};
#pragma unroll
        for (int p = 0; p < 2; ++p) {
            if (p >= projections_) break;
            float sum = 0;
#pragma unroll 4
            for (int w = 0; w < warps_[p]; ++w) sum += sums[firstSum_[p] + w * Source::kLines];
            values[p][0] = fmaf(sum, scales_[p] * Source::kScale, biases_[p].as(params_.terms.biasType));
        }
        gemm::activate(out.activation, values[0], values[1]);
        gemm::storeElement(out, column_, values[0][0] + residual_.as(out.type));
    }

private:
    INFINI_INLINE int lineOf(int projection) const {
        const bool isInterleaved = projections_ == 2 && params_.upLine == 0;
        return isInterleaved ? 2 * column_ + projection : column_ + projection * params_.upLine;
    }

    const Params &params_;
    int column_, projections_;
    int warps_[2], firstSum_[2];
    float scales_[2];
    LateElement biases_[2], residual_;
};

} // namespace infini::row
