#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/gemm/dense/cpu/plans.h"

namespace infini::gemm {
namespace {

// Each task is one rectangle of c, from all of k. So threads never wait for each other, accumulators stay in F32
// until the end, and the result does not depend on how many threads there are.
class BlockedPlan {
public:
    BlockedPlan(const CpuKernels &kernels, const Problem &problem) : kernels_(kernels), p_(problem) {
        constexpr double kMultipliesPerThread = 1 << 17;
        const double multiplies = static_cast<double>(p_.batches * p_.m * p_.n) * static_cast<double>(p_.k);
        const int threads = cpu::threadsFor({static_cast<int64_t>(std::min(multiplies / kMultipliesPerThread, 1e6))});
        chooseRectangles(threads);
        work_ = {p_.batches * down_ * across_, 1,
                 static_cast<int>(std::min<int64_t>(threads, p_.batches * down_ * across_))};

        const int64_t acc = p_.k > kBlockK ? height_ * roundUp(width_, kBlockWidth) : kernels_.tileRows * kBlockWidth;
        layout_.reserve(height_ * kPackedPitch, sizeof(float));
        bOffset_ = layout_.reserve(std::min(p_.k, kBlockK) * std::min(width_, kBlockWidth), sizeof(float));
        accOffset_ = layout_.reserve(acc, sizeof(float));
    }

    size_t workspace() const { return layout_.size() * work_.maxThreads; }

    void operator()(const Args &args, Context context) const {
        cpu::parallelFor(work_, [&](int64_t begin, int64_t end, int thread) {
            for (int64_t task = begin; task < end; ++task) multiply(args, context.from(thread * layout_.size()), task);
        });
    }

private:
    // Larger rectangles repack less; more of them share out more evenly. Takes the division that ends soonest.
    void chooseRectangles(int threads) {
        constexpr int64_t kLongestSide = 1056;
        constexpr int64_t kMultipliesPerPackedElement = 24;
        const int64_t fewestDown = ceilDiv(p_.m, kLongestSide);
        const int64_t fewestAcross = ceilDiv(p_.n, kLongestSide);
        double best = std::numeric_limits<double>::infinity();
        for (int64_t down = fewestDown; down < fewestDown + threads; ++down) {
            const int64_t height = roundUp(ceilDiv(p_.m, down), kernels_.tileRows);
            const int64_t strips = p_.batches * ceilDiv(p_.m, height);
            // The fewest columns of rectangles, or as many as fill the last round of threads.
            for (const int64_t across : {fewestAcross, roundUp(strips * fewestAcross, threads) / strips}) {
                const int64_t width = roundUp(ceilDiv(p_.n, across), kernels_.tileColumns);
                const int64_t rounds = ceilDiv(strips * ceilDiv(p_.n, width), threads);
                const double time =
                    static_cast<double>(rounds) *
                    static_cast<double>(height * width + kMultipliesPerPackedElement * (height + width));
                if (time >= best) continue;
                best = time;
                height_ = height;
                width_ = width;
            }
        }
        down_ = ceilDiv(p_.m, height_);
        across_ = ceilDiv(p_.n, width_);
    }

    void multiply(const Args &args, Context scratch, int64_t task) const {
        auto *packedA = static_cast<float *>(scratch.workspace);
        auto *packedB = static_cast<float *>(scratch.from(bOffset_).workspace);
        auto *allAcc = static_cast<float *>(scratch.from(accOffset_).workspace);
        const int64_t batch = task / (down_ * across_);
        const int64_t top = task % down_ * height_;
        const int64_t left = task / down_ % across_ * width_;
        const int64_t rows = std::min(height_, p_.m - top);
        const int64_t columns = std::min(width_, p_.n - left);
        const auto panel = [&](const void *data, Dtype dtype, const Matrix &matrix, int64_t row, int64_t column,
                               int64_t high, int64_t wide) {
            return Panel{advance(data, matrix.offsetOf(batch, row, column) * sizeOf(dtype)), matrix, high, wide};
        };
        const Dtypes &dtypes = kernels_.dtypes;
        const int64_t outputBytes = sizeOf(dtypes.c);
        // Stale memory in the rows that pad the last strip could hold subnormals, which are slow.
        std::fill(packedA + rows * kPackedPitch, packedA + roundUp(rows, kernels_.tileRows) * kPackedPitch, 0.0F);

        for (int64_t first = 0; first < p_.k; first += kBlockK) {
            const int64_t sizeK = std::min(kBlockK, p_.k - first);
            kernels_.widen(packedA, kPackedPitch, panel(args.a, dtypes.a, p_.a, top, first, rows, sizeK));
            for (int64_t column = 0; column < columns; column += kBlockWidth) {
                const int64_t width = std::min(kBlockWidth, columns - column);
                kernels_.packB(packedB, panel(args.b, dtypes.b, p_.b, first, left + column, sizeK, width));
                for (int64_t row = 0; row < rows; row += kernels_.tileRows) {
                    float *acc = p_.k > kBlockK ? allAcc + column * height_ + row * kBlockWidth : allAcc;
                    kernels_.multiplyStrip(acc, packedA + row * kPackedPitch, packedB, width, sizeK, first > 0);
                    if (first + sizeK < p_.k) continue;
                    for (int64_t i = 0; i < std::min(kernels_.tileRows, rows - row); ++i) {
                        void *c = advance(args.c, p_.c.offsetOf(batch, top + row + i, left + column) * outputBytes);
                        kernels_.epilogue(c, acc + i * kBlockWidth, width, 1, 0, args.alpha, args.beta);
                    }
                }
            }
        }
    }

    CpuKernels kernels_;
    Problem p_;
    int64_t height_ = 0, width_ = 0; // Of a rectangle.
    int64_t down_ = 0, across_ = 0;
    cpu::Work work_{};
    WorkspaceLayout layout_; // Of one thread.
    size_t bOffset_, accOffset_;
};

} // namespace

Plan<Args> planBlocked(const CpuKernels &kernels, const Problem &problem) {
    const BlockedPlan plan(kernels, problem);
    return {plan.workspace(), plan};
}

} // namespace infini::gemm
