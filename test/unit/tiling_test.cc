#include "infiniop/reduce/norm/nvidia/tiling.h"

#include <gtest/gtest.h>

namespace infini::norm {
namespace {

RowTiling tile(const nvidia::Traits &gpu, Dtype dtype, unsigned roles, int64_t count, int64_t width) {
    return chooseTiling(gpu,
                        {.dtype = dtype, .roles = roles, .width = width, .loop = Loop(Dims{count}, {Dims{width}})});
}

void expectLaunchable(const nvidia::Traits &gpu, const RowTiling &tiling, int64_t width) {
    const int threads = tiling.threads * tiling.rowsPerBlock;
    EXPECT_EQ(threads % 32, 0);
    EXPECT_LE(threads, kMaxBlockThreads);
    EXPECT_LE(tiling.sharedBytes + 4096, gpu.sharedBytesPerBlock);
    EXPECT_GE(tiling.segments * tiling.segmentLength, width);
    EXPECT_LT((tiling.segments - 1) * tiling.segmentLength, width);
    EXPECT_TRUE(tiling.stage != kCluster || tiling.segments <= std::min(gpu.largestCluster, tiling.threads));
}

TEST(RowTiling, FitsEveryGpuAndIgnoresTheBatch) {
    for (const nvidia::Traits &gpu : {nvidia::Traits{90, 132, 227 << 10, 16},
                                      {80, 108, 163 << 10, 1},
                                      {86, 28, 99 << 10, 1},
                                      {120, 170, 99 << 10, 8}}) {
        for (const Dtype dtype : {kBF16, kF32, kF64}) {
            for (const unsigned roles : {0U, 1U << kAddend | 1U << kWeight, 1U << kWeight | 1U << kBias}) {
                for (int64_t width = 1; width < int64_t{1} << 33 && !HasFailure(); width += width / 37 + 1) {
                    SCOPED_TRACE(fmt::format("sm_{} {} roles {} width {}", gpu.architecture, dtype, roles, width));
                    const RowTiling alone = tile(gpu, dtype, roles, 1, width);
                    const RowTiling among = tile(gpu, dtype, roles, 100'000, width);
                    expectLaunchable(gpu, alone, width);
                    expectLaunchable(gpu, among, width);
                    EXPECT_EQ(std::tie(alone.stage, alone.segmentLength, alone.threads),
                              std::tie(among.stage, among.segmentLength, among.threads));
                }
            }
        }
    }
}

} // namespace
} // namespace infini::norm
