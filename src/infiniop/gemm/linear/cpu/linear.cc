#include "infiniop/gemm/linear/linear.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/gemm/linear/cpu/kernels.h"

#include <cmath>
#include <cstring>

namespace infini::linear {
namespace {

// Prepares all rows of x, and then multiplies them by strips. A task is one strip and a block of rows.
class CpuLinear {
public:
    CpuLinear(const cpu::Device &device, const Problem &problem)
        : p_(problem), planes_(p_.layout), pairs_(device.multipliesBf16 && p_.dtype == kBF16),
          kernels_(kernelsFor(device.isa, p_.layout.code, p_.dtype, pairs_)) {
        constexpr int64_t kTallestBlock = 512, kLineFloats = 16, kProductsPerThread = 1 << 18;
        const int64_t slots = p_.layout.slots();
        const int64_t strips = p_.layout.strips();
        // GEMV decodes the codes again for each tile of rows, which is cheapest as pairs from a table.
        isGemv_ = p_.rows <= (pairs_ && lowBitsOf(p_.layout.code) == 4 ? 4 : 1) * kGemvRows;

        const int64_t products =
            std::min<int64_t>(strips * kStripColumns * slots, 1 << 30) * std::min<int64_t>(p_.rows, 1 << 20);
        threads_ = cpu::threadsFor({products, kProductsPerThread});
        const int64_t blocks =
            std::max(ceilDiv(p_.rows, kTallestBlock), ceilDiv(threads_ > 1 ? 4 * threads_ : 1, strips));
        blockRows_ = isGemv_ ? p_.rows : roundUp(ceilDiv(p_.rows, blocks), kGemmRows);

        // An odd number of cache lines, so that the rows of a tile do not compete for a set.
        pitch_ = (ceilDiv(slots / (pairs_ ? 2 : 1), kLineFloats) | 1) * kLineFloats;
        sumsPitch_ = p_.layout.offset != Offset::kNone ? ceilDiv(slots, runOf(p_.layout)) : 0;
        const int64_t height = roundUp(p_.rows, kGemmRows);
        workspace_.reserve(height, pitch_ * sizeOf(kF32));
        sums_ = workspace_.reserve(height * sumsPitch_, sizeof(float));
        accFloats_ = roundUp(blockRows_, kGemmRows) * kStripColumns;
        acc_ = workspace_.reserve(threads_ * accFloats_, sizeof(float));
    }

    size_t workspace() const { return workspace_.size(); }

    void operator()(const Problem::Args &args, Context context) const {
        const auto floatsAt = [&](size_t offset) { return static_cast<float *>(context.from(offset).workspace); };
        const Activations x{floatsAt(0), floatsAt(sums_), pitch_, sumsPitch_, p_.rows};
        prepare(x, args);
        // With an infinite x, subtracting the offsets from the sums would give NaN.
        const bool isGemv =
            isGemv_ && std::all_of(x.sums, x.sums + p_.rows * sumsPitch_, [](float sum) { return std::isfinite(sum); });
        if (p_.rows > 1 || !isGemv) {
            const Activations padding = x.rows(p_.rows, roundUp(p_.rows, isGemv ? kGemvRows : kGemmRows) - p_.rows);
            std::fill_n(padding.values, padding.count * pitch_, 0.0F);
            std::fill_n(padding.sums, padding.count * sumsPitch_, 0.0F);
        }
        const CpuKernels::Multiply multiply = isGemv ? kernels_.gemv : kernels_.gemm;
        const int64_t strips = p_.layout.strips();
        const cpu::Work tasks{ceilDiv(p_.rows, blockRows_) * strips, 1, threads_};
        cpu::parallelFor(tasks, [&](int64_t begin, int64_t end, int thread) {
            float *acc = floatsAt(acc_) + thread * accFloats_;
            for (int64_t task = begin; task < end; ++task) {
                const int64_t top = task / strips * blockRows_;
                const Activations block = x.rows(top, std::min(blockRows_, p_.rows - top));
                multiply(acc, block, stripAt(args.packed, task % strips));
                finish(args, acc, top, block.count, task % strips * kStripColumns);
            }
        });
    }

private:
    void prepare(const Activations &x, const Problem::Args &args) const {
        const auto *order =
            static_cast<const int32_t *>(p_.layout.isOrdered ? advance(args.packed, planes_.orderByte) : nullptr);
        cpu::parallelFor({p_.rows, cpu::grainFor(pitch_ * 2 * sizeOf(kF32))}, [&](int64_t begin, int64_t end,
                                                                                  int /*thread*/) {
            for (int64_t row = begin; row < end; ++row)
                kernels_.prepare(x.rows(row, 1), advance(args.x, row * p_.xPitch * sizeOf(p_.dtype)), order, p_.layout);
        });
    }

    Strip stripAt(const void *packed, int64_t strip) const {
        return {.layout = p_.layout,
                .lowBits = static_cast<const uint32_t *>(planes_.lowBits.stripAt(packed, strip)),
                .highBits = static_cast<const uint32_t *>(planes_.highBits.stripAt(packed, strip)),
                .scales = planes_.scales.stripAt(packed, strip),
                .offsets = planes_.offsets.stripAt(packed, strip),
                .superScales = planes_.superScales.stripAt(packed, strip),
                .superMinima = planes_.superMinima.stripAt(packed, strip)};
    }

    void finish(const Problem::Args &args, const float *acc, int64_t top, int64_t rows, int64_t column) const {
        const int64_t bytes = sizeOf(p_.dtype);
        const float factor = *static_cast<const float *>(args.packed);
        const void *bias = p_.hasBias ? advance(args.bias, column * bytes) : nullptr;
        const int64_t width = std::min<int64_t>(kStripColumns, p_.layout.columns - column);
        for (int64_t r = 0; r < rows; ++r)
            kernels_.epilogue(advance(args.y, ((top + r) * p_.yPitch + column) * bytes), acc + r * kStripColumns,
                              factor, bias, width);
    }

    Problem p_;
    Planes planes_;
    bool pairs_, isGemv_;
    CpuKernels kernels_;
    int threads_;
    int64_t blockRows_, pitch_, sumsPitch_, accFloats_;
    WorkspaceLayout workspace_; // The rows of x come first.
    size_t sums_, acc_;
};

Plan<Problem::Args> planCpuLinear(const cpu::Device &device, const Problem &problem) {
    const CpuLinear linear(device, problem);
    return {linear.workspace(), linear};
}

} // namespace
} // namespace infini::linear

BACKEND(linear, Problem, cpu, planCpuLinear)
