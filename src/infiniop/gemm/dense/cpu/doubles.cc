// GEMM in F64. A task packs a block of b and multiplies some rows of a, where they lie, by it.
#include "infiniop/devices/cpu/device.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/gemm/dense/cpu/plans.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/gemm/dense/cpu/doubles.cc"
#include <hwy/foreach_target.h>

#include "infiniop/devices/cpu/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using V = Vec<double>;

constexpr int kRows = PanelTile::kRows;
constexpr int64_t kStrip = kPanelVectors * V::kLanes;
constexpr int64_t kBlockK = 256;
constexpr int64_t kBlockWidth = 96;
constexpr int64_t kBlockHeight = 256;

struct Scales {
    double alpha, beta;
};

// Up to kRows rows of c by up to a strip of columns.
HWY_INLINE void multiplyTile(double *c, int64_t cPitch, int64_t rows, int64_t columns, const double *a,
                             const gemm::Matrix &layout, const double *strip, int64_t sizeK, Scales scales) {
    V acc[kRows][kPanelVectors];
    int64_t starts[kRows];
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
        starts[row] = layout.offsetOf(0, std::min<int64_t>(row, rows - 1), 0);
#pragma GCC unroll 3
        for (V &sum : acc[row]) sum = V(0);
    }
    const int64_t step = layout.offsetOf(0, 0, 1);
    for (int64_t l = 0; l < sizeK; ++l, a += step, strip += kStrip) {
#pragma GCC unroll 8
        for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 3
            for (int v = 0; v < kPanelVectors; ++v)
                acc[row][v] = fma(V(a[starts[row]]), loadVec<V>(strip + v * V::kLanes), acc[row][v]);
        }
    }
    HWY_ALIGN double tile[kRows][kStrip];
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 3
        for (int v = 0; v < kPanelVectors; ++v) storeVec(acc[row][v] * V(scales.alpha), tile[row] + v * V::kLanes);
    }
    for (int64_t row = 0; row < rows; ++row, c += cPitch) {
        if (scales.beta == 0) {
            std::copy_n(tile[row], columns, c);
            continue;
        }
#pragma omp simd
        for (int64_t j = 0; j < columns; ++j) c[j] = tile[row][j] + scales.beta * c[j];
    }
}

void multiplyBlock(const gemm::Problem &p, const gemm::Args &args, int64_t batch, int64_t top, int64_t left,
                   double *packed) {
    const int64_t width = std::min(kBlockWidth, p.n - left);
    const int64_t across = p.b.offsetOf(0, 0, 1);
    for (int64_t first = 0; first < p.k; first += kBlockK) {
        const int64_t sizeK = std::min(kBlockK, p.k - first);
        for (int64_t column = 0; column < width; column += kStrip) {
            const int64_t columns = std::min(kStrip, width - column);
            double *line = packed + column * sizeK;
            for (int64_t l = 0; l < sizeK; ++l, line += kStrip) {
                const double *b = static_cast<const double *>(args.b) + p.b.offsetOf(batch, first + l, left + column);
                for (int64_t j = 0; j < kStrip; ++j) line[j] = j < columns ? b[j * across] : 0;
            }
        }
        for (int64_t row = top; row < std::min(top + kBlockHeight, p.m); row += kRows) {
            for (int64_t column = 0; column < width; column += kStrip) {
                multiplyTile(static_cast<double *>(args.c) + p.c.offsetOf(batch, row, left + column), p.c.pitch,
                             std::min<int64_t>(kRows, p.m - row), std::min(kStrip, width - column),
                             static_cast<const double *>(args.a) + p.a.offsetOf(batch, row, first), p.a,
                             packed + column * sizeK, sizeK, {args.alpha, first > 0 ? 1 : args.beta});
            }
        }
    }
}

Plan<gemm::Args> planBlocks(const gemm::Problem &p) {
    const int64_t down = ceilDiv(p.m, kBlockHeight);
    const int64_t across = ceilDiv(p.n, kBlockWidth);
    const int64_t multiplies =
        std::min(p.m, kBlockHeight) * std::min(p.n, kBlockWidth) * std::min(p.k, kBytesPerThread);
    Work work{p.batches * down * across, grainFor(multiplies)};
    work.maxThreads = threadsFor(work);
    const int64_t packedSize = std::min(p.k, kBlockK) * roundUp(std::min(p.n, kBlockWidth), kStrip);
    return {work.maxThreads * packedSize * sizeof(double), [=](const gemm::Args &args, Context context) {
                parallelFor(work, [&](int64_t begin, int64_t end, int thread) {
                    for (int64_t task = begin; task < end; ++task) {
                        multiplyBlock(p, args, task / across / down, task / across % down * kBlockHeight,
                                      task % across * kBlockWidth,
                                      static_cast<double *>(context.workspace) + thread * packedSize);
                    }
                });
            }};
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

Plan<gemm::Args> gemm::planDoubles(cpu::Isa isa, const Problem &problem) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, planBlocks)(problem);
}

} // namespace infini
#endif
