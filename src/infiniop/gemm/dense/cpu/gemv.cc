#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/gemm/dense/cpu/plans.h"

#include <numeric>

namespace infini::gemm {
namespace {

class GemvPlan {
public:
    GemvPlan(const CpuKernels &kernels, const Problem &problem)
        : kernels_(kernels), p_(problem), elementBytes_(sizeOf(problem.dtype)), aPitch_(roundUp(p_.k, kLineFloats)),
          accPitch_(roundUp(p_.n, kLineFloats)) {
        // A task is a chunk of columns and a split of K. A row-major b is read fastest in long runs, so there the
        // threads split K; for a column-major one they divide the columns.
        constexpr int64_t kWidestChunk = 4096;
        constexpr int64_t kShortestSplit = 64;
        const int64_t chunkLimit =
            p_.b.rowMajor ? kWidestChunk
                          : std::clamp<int64_t>(cpu::kBytesPerThread / 4 / std::max<int64_t>(p_.k * elementBytes_, 1),
                                                4, kWidestChunk);
        chunks_ = ceilDiv(p_.n, chunkLimit);
        // Chunks are whole blocks of c, unless columns are so long that one block is more than a thread's grain.
        chunkWidth_ = roundUp(ceilDiv(p_.n, chunks_), chunkLimit >= 8 ? 2 * kLineFloats : 4);
        chunks_ = ceilDiv(p_.n, chunkWidth_);
        const int64_t chunkBytes = chunkWidth_ * std::max<int64_t>(p_.k, 1) * elementBytes_;
        const int64_t wholeTasks = p_.batches * chunks_;
        const int64_t threads = cpu::threadsFor({wholeTasks * chunkBytes, cpu::kBytesPerThread});
        const bool balanced = wholeTasks >= 8 * threads;
        splits_ = balanced || !p_.b.rowMajor
                      ? 1
                      : std::clamp<int64_t>(p_.k / kShortestSplit, 1, threads / std::gcd(threads, wholeTasks));
        splitLength_ = ceilDiv(p_.k, splits_);
        work_ = {wholeTasks * splits_, cpu::grainFor(ceilDiv(chunkBytes, splits_))};

        aBatches_ = p_.a.batchStride == 0 ? 1 : p_.batches;
        layout_.reserve(aBatches_ * p_.m * aPitch_, sizeof(float));
        accOffset_ = layout_.reserve(p_.batches * p_.m * accPitch_, splits_ * static_cast<int64_t>(sizeof(float)));
    }

    size_t workspace() const { return layout_.size(); }

    void operator()(const Args &args, Context context) const {
        auto *a = static_cast<float *>(context.workspace);
        auto *acc = static_cast<float *>(context.from(accOffset_).workspace);
        cpu::parallelFor(
            {aBatches_, cpu::grainFor(std::max<int64_t>(p_.m * aPitch_ * 8, 1))}, [&](int64_t begin, int64_t end, int) {
                for (int64_t batch = begin; batch < end && p_.k > 0; ++batch) {
                    kernels_.widen(a + batch * p_.m * aPitch_, aPitch_,
                                   {advance(args.a, p_.a.offsetOf(batch, 0, 0) * elementBytes_), p_.a, p_.m, p_.k});
                }
            });
        cpu::parallelFor(work_, [&](int64_t begin, int64_t end, int /*thread*/) {
            for (int64_t task = begin; task < end; ++task) multiply(args, a, acc, task);
        });
        if (splits_ == 1) return;
        for (int64_t batch = 0; batch < p_.batches; ++batch) applyEpilogue(args, acc, batch, 0, p_.n);
    }

private:
    static constexpr int64_t kLineFloats = 16;

    int64_t splitStride() const { return p_.batches * p_.m * accPitch_; }

    void multiply(const Args &args, const float *a, float *acc, int64_t task) const {
        const int64_t column = task % chunks_ * chunkWidth_;
        const int64_t split = task / chunks_ % splits_;
        const int64_t batch = task / chunks_ / splits_;
        const int64_t first = std::min(split * splitLength_, p_.k);
        const int64_t width = std::min(chunkWidth_, p_.n - column);
        const auto kernel = p_.b.rowMajor ? kernels_.gemvByRows : kernels_.gemvByColumns;
        for (int64_t row = 0; row < p_.m; row += kMaxGemvRows) {
            kernel({.acc = acc + split * splitStride() + (batch * p_.m + row) * accPitch_ + column,
                    .a = a + ((aBatches_ > 1 ? batch : 0) * p_.m + row) * aPitch_ + first,
                    .b = advance(args.b, p_.b.offsetOf(batch, first, column) * elementBytes_),
                    .accPitch = accPitch_,
                    .aPitch = aPitch_,
                    .bPitch = p_.b.pitch,
                    .rows = std::min<int64_t>(kMaxGemvRows, p_.m - row),
                    .width = width,
                    .sizeK = std::min(splitLength_, p_.k - first)});
        }
        if (splits_ == 1) applyEpilogue(args, acc, batch, column, width);
    }

    void applyEpilogue(const Args &args, const float *acc, int64_t batch, int64_t column, int64_t width) const {
        for (int64_t row = 0; row < p_.m; ++row) {
            kernels_.epilogue(advance(args.c, p_.c.offsetOf(batch, row, column) * elementBytes_),
                              acc + (batch * p_.m + row) * accPitch_ + column, width, splits_, splitStride(),
                              args.alpha, args.beta);
        }
    }

    CpuKernels kernels_;
    Problem p_;
    int64_t elementBytes_;
    int64_t aPitch_, accPitch_;
    int64_t aBatches_;
    int64_t chunks_, chunkWidth_;
    int64_t splits_, splitLength_;
    cpu::Work work_{};
    WorkspaceLayout layout_;
    size_t accOffset_;
};

} // namespace

Plan<Args> planGemv(const CpuKernels &kernels, const Problem &problem) {
    const GemvPlan plan(kernels, problem);
    return {plan.workspace(), plan};
}

} // namespace infini::gemm
