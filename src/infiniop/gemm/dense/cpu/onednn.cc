#include "infiniop/gemm/dense/cpu/plans.h"

#ifdef INFINI_WITH_ONEDNN

#include "infiniop/core/memo.h"
#include "infiniop/devices/cpu/onednn.h"
#include "infiniop/devices/cpu/parallel.h"

namespace infini::gemm {
namespace {

using namespace onednn;

// The GEMM of one slab of rows, into dense F32 accumulators. A primitive fixes its scalars at creation, so alpha and
// beta are applied afterwards.
class SlabGemm {
public:
    SlabGemm(const Problem &slab, int threads) : threads_(threads) {
        const auto describe = [](int64_t rows, int64_t columns, Type type, const Matrix &matrix) {
            return dnnl::memory::desc({rows, columns}, type, {matrix.offsetOf(0, 1, 0), matrix.offsetOf(0, 0, 1)});
        };
        const Type type = typeOf(slab.dtype);
        a_ = describe(slab.m, slab.k, type, slab.a);
        b_ = describe(slab.k, slab.n, type, slab.b);
        acc_ = describe(slab.m, slab.n, Type::f32, {true, slab.n, 0});
        const ScopedThreads limit(threads);
#if DNNL_VERSION_MAJOR >= 3
        const dnnl::matmul::primitive_desc chosen(engine(), a_, b_, acc_, shareable(), true);
#else
        const dnnl::matmul::primitive_desc chosen(dnnl::matmul::desc(a_, b_, acc_), shareable(), engine(), true);
#endif
        if (!onednn::isOptimised(chosen)) return;
        scratch_ = chosen.scratchpad_desc();
        primitive_ = dnnl::matmul(chosen);
    }

    bool isOptimised() const { return static_cast<bool>(primitive_); }
    int64_t scratchBytes() const { return static_cast<int64_t>(scratch_.get_size()); }

    void run(float *acc, const void *a, const void *b, void *scratch) const {
        const ScopedThreads limit(threads_);
        primitive_.execute(dnnl::stream(engine()), {{DNNL_ARG_SRC, memoryAt(a_, a)},
                                                    {DNNL_ARG_WEIGHTS, memoryAt(b_, b)},
                                                    {DNNL_ARG_DST, memoryAt(acc_, acc)},
                                                    {DNNL_ARG_SCRATCHPAD, memoryAt(scratch_, scratch)}});
    }

private:
    int threads_;
    dnnl::memory::desc a_, b_, acc_, scratch_;
    dnnl::matmul primitive_;
};

} // namespace

std::optional<Plan<Args>> planOneDnn(const CpuKernels &kernels, const Problem &problem) {
    // It computes some sizes and offsets in 32 bits.
    constexpr int64_t kLongestLine = 1 << 20;
    if (std::max({problem.n, problem.k, std::abs(problem.a.pitch), std::abs(problem.b.pitch)}) > kLongestLine)
        return {};

    // Slabs bound the workspace. They have one height, so the last may overlap the one before it.
    constexpr int64_t kTallestSlab = 2048;
    Problem slab = problem;
    slab.m = ceilDiv(problem.m, ceilDiv(problem.m, kTallestSlab));
    const int threads = cpu::threadCount();
    static auto &primitives = immortal<Memo<std::pair<Problem, int>, SlabGemm>>(256);
    const auto primitive = primitives.get({slab, threads}, [&] { return std::make_shared<SlabGemm>(slab, threads); });
    if (!primitive->isOptimised()) return {};

    WorkspaceLayout layout;
    layout.reserve(slab.m * slab.n, sizeof(float));
    const size_t scratchOffset = layout.reserve(primitive->scratchBytes());
    const Plan<Args> ours = planBlocked(kernels, problem);
    const int64_t elementBytes = sizeOf(problem.dtype);
    const int64_t outputBytes = sizeOf(kernels.dtypes.c);
    const bool outputIsAccumulator = kernels.dtypes.c == kF32 && problem.c.pitch == problem.n;

    const auto runSlab = [=](const Args &args, Context context, int64_t batch, int64_t firstNewRow) {
        const auto outputAt = [&](int64_t row) {
            return advance(args.c, problem.c.offsetOf(batch, row, 0) * outputBytes);
        };
        const int64_t top = std::min(firstNewRow, problem.m - slab.m);
        const bool direct = outputIsAccumulator && args.alpha == 1 && args.beta == 0;
        auto *acc = static_cast<float *>(direct ? outputAt(top) : context.workspace);
        primitive->run(acc, advance(args.a, problem.a.offsetOf(batch, top, 0) * elementBytes),
                       advance(args.b, problem.b.offsetOf(batch, 0, 0) * elementBytes),
                       context.from(scratchOffset).workspace);
        if (direct) return;
        cpu::parallelFor({top + slab.m - firstNewRow, cpu::grainFor(problem.n * 8)}, [&](int64_t begin, int64_t end,
                                                                                         int) {
            for (int64_t row = firstNewRow + begin; row < firstNewRow + end; ++row) {
                kernels.epilogue(outputAt(row), acc + (row - top) * problem.n, problem.n, 1, 0, args.alpha, args.beta);
            }
        });
    };
    return Plan<Args>{std::max(layout.size(), ours.workspace), [=](const Args &args, Context context) {
                          // The primitive insists on its team, which a forked child or a parallel region cannot start.
                          if (cpu::threadCount() < threads) return ours.run(args, context);
                          for (int64_t batch = 0; batch < problem.batches; ++batch) {
                              for (int64_t row = 0; row < problem.m; row += slab.m) runSlab(args, context, batch, row);
                          }
                      }};
}

} // namespace infini::gemm

#else

std::optional<infini::Plan<infini::gemm::Args>> infini::gemm::planOneDnn(const CpuKernels &, const Problem &) {
    return {};
}

#endif
