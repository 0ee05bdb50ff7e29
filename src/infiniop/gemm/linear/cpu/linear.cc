#include "infiniop/gemm/linear/linear.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/gemm/linear/cpu/strips.h"

namespace infini::linear {
namespace {

// Prepares all rows of x, and then multiplies them by strips. A task is a few strips and a block of rows.
class CpuLinear {
public:
    CpuLinear(const cpu::Device &device, const Problem &problem)
        : p_(problem), gemm_(device, p_.layout, p_.dtype, p_.rows) {
        constexpr int64_t kProductsPerThread = 1 << 18;
        const int64_t slots = p_.layout.slots();
        const int64_t strips = p_.layout.strips();
        const int64_t products =
            std::min<int64_t>(strips * kStripColumns * slots, 1 << 30) * std::min<int64_t>(p_.rows, 1 << 20);
        threads_ = cpu::threadsFor({products, kProductsPerThread});
        const int64_t tasks = threads_ > 1 ? 4 * threads_ : 1;
        const int64_t blocks = std::max(ceilDiv(p_.rows, gemm_.usesAmx() ? 256 : 512), ceilDiv(tasks, strips));
        blockRows_ = gemm_.prefersGemv(p_.rows) ? p_.rows : roundUp(ceilDiv(p_.rows, blocks), kGemmRows);
        // AMX outruns the last-level cache, so several strips take turns with a part of x that stays in the second.
        constexpr int64_t kCachedElements = 1 << 18, kMostStrips = 8;
        if (gemm_.usesAmx() && !gemm_.prefersGemv(p_.rows) && blockRows_ * slots > 2 * kCachedElements) {
            taskStrips_ = std::clamp<int64_t>(strips * blocks / tasks, 1, kMostStrips);
            partSlots_ = kCachedElements / blockRows_ / kChunk * kChunk;
        }

        workspace_.reserve(static_cast<int64_t>(gemm_.activationBytes()));
        accFloats_ = roundUp(blockRows_, kGemmRows) * kStripColumns;
        acc_ = workspace_.reserve(threads_ * taskStrips_ * accFloats_, sizeof(float));
    }

    size_t workspace() const { return workspace_.size(); }

    void operator()(const Problem::Args &args, Context context) const {
        const Activations x = gemm_.activationsIn(context, p_.rows);
        prepare(x, args);
        const CpuKernels::Multiply multiply = gemm_.chooseAndPad(x);
        const int64_t strips = p_.layout.strips(), across = ceilDiv(strips, taskStrips_), slots = p_.layout.slots();
        const cpu::Work tasks{ceilDiv(p_.rows, blockRows_) * across, 1, threads_};
        cpu::parallelFor(tasks, [&](int64_t begin, int64_t end, int thread) {
            float *acc = static_cast<float *>(context.from(acc_).workspace) + thread * taskStrips_ * accFloats_;
            for (int64_t task = begin; task < end; ++task) {
                const int64_t top = task / across * blockRows_, left = task % across * taskStrips_;
                const Activations block = x.rows(top, std::min(blockRows_, p_.rows - top));
                for (int64_t first = 0; first < slots; first += partSlots_) {
                    for (int64_t i = 0; i < std::min(taskStrips_, strips - left); ++i) {
                        Strip strip = gemm_.stripAt(args.packed, left + i);
                        strip.firstSlot = first;
                        strip.endSlot = std::min(first + partSlots_, slots);
                        multiply(acc + i * accFloats_, block, strip);
                        if (strip.endSlot == slots)
                            finish(args, acc + i * accFloats_, block, top, (left + i) * kStripColumns);
                    }
                }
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

    void finish(const Problem::Args &args, const float *acc, const Activations &x, int64_t top, int64_t column) const {
        const int64_t bytes = sizeOf(p_.dtype);
        const float factor = StripGemm::factorOf(args.packed);
        const void *bias = p_.hasBias ? advance(args.bias, column * bytes) : nullptr;
        const int64_t width = std::min<int64_t>(kStripColumns, p_.layout.columns - column);
        for (int64_t r = 0; r < x.count; ++r)
            gemm_.kernels(x).epilogue(advance(args.y, ((top + r) * p_.yPitch + column) * bytes),
                                      acc + r * kStripColumns, factor, bias, width);
    }

    Problem p_;
    StripGemm gemm_;
    int threads_;
    int64_t blockRows_, taskStrips_ = 1, partSlots_ = p_.layout.slots();
    int64_t accFloats_;         // Of one strip.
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
