#include "infiniop/devices/cpu/amx.h"
#include "infiniop/gemm/dense/cpu/kernels.h"
#include "infiniop/gemm/scaled/cpu/multiplier.h"

namespace infini::scaled {
namespace {

Lane laneOf(const cpu::Device &device, const Problem &p) {
    if (p.x.dtype == INFINI_DTYPE_I8) return Lane::kQuadOfI8;
    return device.multipliesBf16 && (p.x.dtype == kBF16 || p.x.dtype == INFINI_DTYPE_F8) ? Lane::kPairOfBF16
                                                                                         : Lane::kF32;
}

// A few rows take dot products in F32 (GEMV), and more are packed into panels.
class PlainMultiplier final : public Multiplier {
public:
    PlainMultiplier(const cpu::Device &device, const Problem &p, int64_t rows)
        : lane_(laneOf(device, p)),
          kernels_(kernelsFor(device.isa, lane_, p.x.dtype, p.weights.dtype, lane_ != Lane::kF32 && cpu::mayUseAmx())),
          gemvRows_(lane_ == Lane::kQuadOfI8 ? 0 : 2 * gemm::kMaxGemvRows), xPitch_(roundUp(p.sizeK(), 32) + 16),
          scaleBlocks_(p.xScales ? p.xScales->shape[1] : 1) {
        if (gemvRows_ > 0) widen_ = kernelsFor(device.isa, Lane::kF32, p.x.dtype, p.weights.dtype).stageX;
        if (kFloatsUpTo32.has(p.weights.dtype)) gemv_ = gemm::kernelsFor(device.isa, p.weights.dtype).gemvByColumns;
        const bool packs = rows > gemvRows_;
        const int64_t lanes = packs ? roundUp(rows, 16) * stepsOf(lane_, p.sizeK()) : 0;
        layout_.reserve(std::max(std::min(rows, gemvRows_) * xPitch_, lanes), sizeof(float));
        acc_ = layout_.reserve((packs ? roundUp(rows, 16) : rows) * kBlockColumns, sizeof(float));
        byColumns_ = layout_.reserve(packs ? kBlockRows * kBlockColumns : 0, sizeof(float));
        scales_ = layout_.reserve(packs ? scaleBlocks_ * kBlockRows : 0, sizeof(float));
        sums_ = layout_.reserve(kBlockRows, sizeof(int32_t));
    }

    size_t scratchBytes() const override { return layout_.size(); }
    int64_t columnsAtOnce() const override { return kBlockColumns; }

    void prepare(const RowBlock &block, Context scratch) const override {
        if (block.count <= gemvRows_) return widenRows(block, floatsAt(scratch, 0));
        const Panels panels = panelsOf(block, scratch);
        const void *rows[kBlockRows];
        std::fill_n(panels.scales, scaleBlocks_ * kBlockRows, 1.0F);
        for (int64_t i = 0; i < block.count; ++i) {
            rows[i] = block.input(i);
            for (int64_t b = 0; b < scaleBlocks_; ++b) panels.scales[b * kBlockRows + i] = scaleOfX(block, i, b);
        }
        kernels_.pack(kernels_, panels, rows);
    }

    Accumulators multiply(const RowBlock &block, int64_t left, int64_t width, Context scratch) const override {
        const Problem &p = block.problem;
        const float *scales[kBlockColumns];
        listScales(scales, block, left, width);
        Columns weights{advance(block.matrix(), left * p.weights.strides[1] * kernels_.weightBytes),
                        p.weights.strides[1],
                        width,
                        p.sizeK(),
                        scales,
                        p.weightScales && p.weightScales->shape[2] > 1 ? p.weightScales->strides[2] : 0};
        float *acc = floatsAt(scratch, acc_);
        if (block.count <= gemvRows_) {
            multiplyFew(acc, floatsAt(scratch, 0), block.count, weights);
        } else {
            kernels_.multiply(kernels_, acc, floatsAt(scratch, byColumns_), panelsOf(block, scratch), weights);
        }
        return {acc, kBlockColumns};
    }

private:
    static float *floatsAt(Context scratch, size_t offset) {
        return static_cast<float *>(scratch.from(offset).workspace);
    }

    Panels panelsOf(const RowBlock &block, Context scratch) const {
        return {.lines = floatsAt(scratch, 0),
                .scales = floatsAt(scratch, scales_),
                .sums = static_cast<int32_t *>(scratch.from(sums_).workspace),
                .count = block.count,
                .sizeK = block.problem.sizeK(),
                .scaleStride = scaleBlocks_ > 1 ? kBlockRows : 0};
    }

    static float scaleOfX(const RowBlock &block, int64_t i, int64_t blockOfK) {
        const std::optional<Tensor> &grid = block.problem.xScales;
        if (!grid) return 1;
        const auto *scales = static_cast<const float *>(block.args.xScales);
        return scales[block.rowOfX(i) * grid->strides[0] + blockOfK * grid->strides[1]];
    }

    static void listScales(const float **scales, const RowBlock &block, int64_t left, int64_t width) {
        static constexpr float kOne = 1;
        const std::optional<Tensor> &grid = block.problem.weightScales;
        std::fill_n(scales, width, &kOne);
        if (!grid) return;
        const float *ofMatrix = static_cast<const float *>(block.args.weightScales) + block.group * grid->strides[0];
        const int64_t height = block.problem.scaleHeight();
        for (int64_t c = 0, row = left / height, within = left % height; c < width; ++c) {
            scales[c] = ofMatrix + row * grid->strides[1];
            if (++within < height) continue;
            within = 0;
            ++row;
        }
    }

    void widenRows(const RowBlock &block, float *row) const {
        const int64_t sizeK = block.problem.sizeK();
        for (int64_t i = 0; i < block.count; ++i, row += xPitch_) {
            widen_(row, block.input(i), sizeK);
            std::fill(row + sizeK, row + xPitch_, 0.0F);
            for (int64_t k = 0; k < sizeK && block.problem.xScales; k += kScaleBlock) {
                const float scale = scaleOfX(block, i, scaleBlocks_ > 1 ? k / kScaleBlock : 0);
                std::for_each(row + k, row + std::min(k + kScaleBlock, sizeK), [scale](float &x) { x *= scale; });
            }
        }
    }

    // Further rows find their few columns still in the cache.
    void multiplyFew(float *acc, const float *x, int64_t count, const Columns &all) const {
        const int64_t width = count > gemm::kMaxGemvRows ? 4 : all.count;
        for (int64_t left = 0; left < all.count; left += width) {
            Columns w = all;
            w.data = advance(all.data, left * all.pitch * kernels_.weightBytes);
            w.scales += left;
            w.count = std::min(width, all.count - left);
            for (int64_t top = 0; top < count; top += gemm::kMaxGemvRows) {
                const int64_t rows = std::min<int64_t>(gemm::kMaxGemvRows, count - top);
                float *sums = acc + top * kBlockColumns + left;
                if (gemv_ == nullptr) {
                    kernels_.gemvF8(sums, x + top * xPitch_, xPitch_, rows, w);
                } else {
                    gemv_({sums, x + top * xPitch_, w.data, kBlockColumns, xPitch_, w.pitch, rows, w.count, w.sizeK});
                }
            }
        }
    }

    Lane lane_;
    CpuKernels kernels_;
    Stage widen_ = nullptr;
    void (*gemv_)(const gemm::GemvJob &) = nullptr; // Null for F8.
    int64_t gemvRows_, xPitch_, scaleBlocks_;
    WorkspaceLayout layout_; // The rows of x come first.
    size_t acc_, byColumns_, scales_, sums_;
};

} // namespace

bool multipliesBytes([[maybe_unused]] const cpu::Device &device) {
#ifdef __x86_64__
    return device.isa == cpu::Isa::kAvx512 && __builtin_cpu_supports("avx512vnni") != 0;
#else
    return false;
#endif
}

std::shared_ptr<const Multiplier> plainMultiplier(const cpu::Device &device, const Problem &problem, int64_t rows) {
    return std::make_shared<PlainMultiplier>(device, problem, rows);
}

} // namespace infini::scaled
