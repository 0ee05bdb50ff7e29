#include "infiniop/gemm/linear/cpu/strips.h"
#include "infiniop/gemm/scaled/cpu/multiplier.h"

namespace infini::scaled {
namespace {

// PackedLinear's kernels, a strip at a time.
class PackedMultiplier final : public Multiplier {
public:
    PackedMultiplier(const cpu::Device &device, const Problem &problem, const linear::Layout &layout, int64_t rows)
        : strips_(device, layout, problem.x.dtype, rows) {
        layout_.reserve(static_cast<int64_t>(strips_.activationBytes()));
        acc_ = layout_.reserve(roundUp(rows, linear::kGemmRows) * linear::kStripColumns, sizeof(float));
        kernel_ = layout_.reserve(sizeof(Kernel));
    }

    size_t scratchBytes() const override { return layout_.size(); }
    int64_t columnsAtOnce() const override { return linear::kStripColumns; }

    void prepare(const RowBlock &block, Context scratch) const override {
        const linear::Activations x = strips_.activationsIn(scratch, block.count);
        for (int64_t i = 0; i < block.count; ++i) strips_.prepare(x.rows(i, 1), block.input(i), block.matrix());
        kernelIn(scratch) = strips_.chooseAndPad(x);
    }

    Accumulators multiply(const RowBlock &block, int64_t left, int64_t /*width*/, Context scratch) const override {
        auto *acc = static_cast<float *>(scratch.from(acc_).workspace);
        kernelIn(scratch)(acc, strips_.activationsIn(scratch, block.count),
                          strips_.stripAt(block.matrix(), left / linear::kStripColumns));
        return {acc, linear::kStripColumns, linear::StripGemm::factorOf(block.matrix())};
    }

private:
    using Kernel = linear::CpuKernels::Multiply;

    Kernel &kernelIn(Context scratch) const { return *static_cast<Kernel *>(scratch.from(kernel_).workspace); }

    linear::StripGemm strips_;
    WorkspaceLayout layout_; // The rows of x come first.
    size_t acc_, kernel_;
};

} // namespace

std::shared_ptr<const Multiplier> packedMultiplier(const cpu::Device &device, const Problem &problem,
                                                   const linear::Layout &layout, int64_t rows) {
    return std::make_shared<PackedMultiplier>(device, problem, layout, rows);
}

} // namespace infini::scaled
