#include "infiniop/gemm/linear/linear.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/gemm/linear/cpu/strips.h"

namespace infini::linear {
namespace {

// Prepares all rows of x, and then multiplies them by strips. A task is one strip and a block of rows.
class CpuLinear {
public:
    CpuLinear(const cpu::Device &device, const Problem &problem)
        : p_(problem), gemm_(device, p_.layout, p_.dtype, p_.rows) {
        constexpr int64_t kTallestBlock = 512, kProductsPerThread = 1 << 18;
        const int64_t slots = p_.layout.slots();
        const int64_t strips = p_.layout.strips();
        const int64_t products =
            std::min<int64_t>(strips * kStripColumns * slots, 1 << 30) * std::min<int64_t>(p_.rows, 1 << 20);
        threads_ = cpu::threadsFor({products, kProductsPerThread});
        const int64_t blocks =
            std::max(ceilDiv(p_.rows, kTallestBlock), ceilDiv(threads_ > 1 ? 4 * threads_ : 1, strips));
        blockRows_ = gemm_.prefersGemv(p_.rows) ? p_.rows : roundUp(ceilDiv(p_.rows, blocks), kGemmRows);

        workspace_.reserve(static_cast<int64_t>(gemm_.activationBytes()));
        accFloats_ = roundUp(blockRows_, kGemmRows) * kStripColumns;
        acc_ = workspace_.reserve(threads_ * accFloats_, sizeof(float));
    }

    size_t workspace() const { return workspace_.size(); }

    void operator()(const Problem::Args &args, Context context) const {
        const Activations x = gemm_.activationsIn(context, p_.rows);
        prepare(x, args);
        const CpuKernels::Multiply multiply = gemm_.chooseAndPad(x);
        const int64_t strips = p_.layout.strips();
        const cpu::Work tasks{ceilDiv(p_.rows, blockRows_) * strips, 1, threads_};
        cpu::parallelFor(tasks, [&](int64_t begin, int64_t end, int thread) {
            float *acc = static_cast<float *>(context.from(acc_).workspace) + thread * accFloats_;
            for (int64_t task = begin; task < end; ++task) {
                const int64_t top = task / strips * blockRows_;
                const Activations block = x.rows(top, std::min(blockRows_, p_.rows - top));
                multiply(acc, block, gemm_.stripAt(args.packed, task % strips));
                finish(args, acc, top, block.count, task % strips * kStripColumns);
            }
        });
    }

private:
    void prepare(const Activations &x, const Problem::Args &args) const {
        const cpu::Work rows{p_.rows, cpu::grainFor(x.pitch * 2 * sizeOf(kF32))};
        cpu::parallelFor(rows, [&](int64_t begin, int64_t end, int /*thread*/) {
            for (int64_t row = begin; row < end; ++row)
                gemm_.prepare(x.rows(row, 1), advance(args.x, row * p_.xPitch * sizeOf(p_.dtype)), args.packed);
        });
    }

    void finish(const Problem::Args &args, const float *acc, int64_t top, int64_t rows, int64_t column) const {
        const int64_t bytes = sizeOf(p_.dtype);
        const float factor = StripGemm::factorOf(args.packed);
        const void *bias = p_.hasBias ? advance(args.bias, column * bytes) : nullptr;
        const int64_t width = std::min<int64_t>(kStripColumns, p_.layout.columns - column);
        for (int64_t r = 0; r < rows; ++r)
            gemm_.kernels().epilogue(advance(args.y, ((top + r) * p_.yPitch + column) * bytes), acc + r * kStripColumns,
                                     factor, bias, width);
    }

    Problem p_;
    StripGemm gemm_;
    int threads_;
    int64_t blockRows_, accFloats_;
    WorkspaceLayout workspace_; // The rows of x come first.
    size_t acc_;
};

Plan<Problem::Args> planCpuLinear(const cpu::Device &device, const Problem &problem) {
    const CpuLinear linear(device, problem);
    return {linear.workspace(), linear};
}

} // namespace
} // namespace infini::linear

BACKEND(linear, Problem, cpu, planCpuLinear)
