#include "infiniop/gemm/mixed/nvidia/tiling.h"


#include <algorithm>
#include <limits>

namespace infini::mixed {
namespace {

// Times are in cycles. The figures were fitted on an H200.
constexpr double kMemoryBytesPerCycle = 18;  // For each multiprocessor, when all read.
constexpr double kCacheBytesPerCycle = 36;   // From the L2 cache into one.
constexpr double kTileCycles = 600, kPieceCycles = 250;
constexpr double kSumCycles = 3500; // For a kernel that adds up splits.
constexpr int kOtherBytes = 16 * kMostStages + kSwizzlePeriod; // For the barriers, and to align the stages.
constexpr int kBytesInFlight = 96 << 10, kPrefetchBytes = 16 << 10;
constexpr int kMostSplits = 16, kMostRowsOfGemv = 16;

struct Shape {
    int rows, mostWarps;
};
constexpr Shape kMmaShapes[] = {{8, 16}, {16, 16}, {32, 8}, {64, 8}};
constexpr Shape kWgmmaShapes[] = {{32, 16}, {48, 8}, {64, 8}, {96, 8}, {128, 8}};

int pieceBytesOf(const Configuration &c) {
    return c.tiling.turns * pieceRowsOf(c.rows) * (c.tiling.across * kPanel + kPiecePadding) * sizeOf(kF32);
}

// Fills in all but the warps and the splits.
void complete(Configuration &c, const nvidia::Traits &traits, const Problem &p) {
    Tiling &t = c.tiling;
    const int chunks = p.extents.chunks();
    t.chunksPerSplit = static_cast<int>(roundUp(ceilDiv(chunks, t.splits), t.turns));
    t.splits = static_cast<int>(ceilDiv(chunks, t.chunksPerSplit));
    t.stageBytes =
        static_cast<int>(roundUp(t.turns * c.rows * kRowBytes + t.warps() * p.source.panelBytes, kSwizzlePeriod));
    t.stages = std::min(kMostStages, (traits.sharedBytesPerBlock - kOtherBytes - pieceBytesOf(c)) / t.stageBytes);
    // More bytes in flight gain nothing, and whatever else a block reads has to wait behind them.
    t.stages = std::min(t.stages, std::max(3, kBytesInFlight / (t.warps() * p.source.panelBytes)));
    t.rowTiles = static_cast<int>(ceilDiv(p.rows, c.rows));
    t.columnTiles = static_cast<int>(ceilDiv(p.extents.panels(), t.across));
    t.prefetchBytes = kPrefetchBytes;
}

// What a warp's part of a stage takes of its scheduler or its tensor core.
double cyclesOfWarp(const Configuration &c, const Problem &p) {
    constexpr int kFragments = 2 * kChunk / 16;
    const Encoding &e = p.source.encoding;
    const double decoding = (e.code == Code::kInt4 || e.code == Code::kInt8 ? 16 : 24) + e.groups;
    return kFragments * (c.wgmma ? std::max(decoding + 6, c.rows / 2.0) + 2 : decoding + c.rows * 0.75);
}

double cyclesOf(const Configuration &c, const Problem &p, int multiprocessors) {
    const Tiling &t = c.tiling;
    const double rows = std::min<double>(c.rows, p.rows);
    const int warpsPerScheduler = static_cast<int>(ceilDiv(t.warps(), 4));
    const double computing = cyclesOfWarp(c, p) * (warpsPerScheduler + (c.wgmma ? 0.3 : 0.7) / warpsPerScheduler);
    const double loading = (t.turns * rows * kRowBytes + t.warps() * p.source.panelBytes) / kCacheBytesPerCycle;
    const double stage = std::max(computing, loading) * (t.stages < 3 ? 1.3 : 1);
    const double tile = stage * (1.0 * t.chunksPerSplit / t.turns + 0.3) + kTileCycles +
                        kPieceCycles * static_cast<double>(ceilDiv(static_cast<int>(rows), pieceRowsOf(c.rows)));
    const double busy = tile * static_cast<double>(ceilDiv(int64_t{t.rowTiles} * t.columnTiles * t.splits, multiprocessors));
    const double reading = static_cast<double>(p.extents.panels()) * p.extents.chunks() * p.source.panelBytes /
                           (kMemoryBytesPerCycle * multiprocessors);
    const double partials = static_cast<double>(p.rows) * p.extents.columns * t.splits * sizeOf(kF32);
    const double summing = t.splits > 1 ? kSumCycles + 2 * partials / (kMemoryBytesPerCycle * multiprocessors) : 0;
    return std::max(busy, reading) + 0.2 * std::min(busy, reading) + summing;
}


Configuration fastestOn(int multiprocessors, const nvidia::Traits &traits, const Problem &p) {
    const bool mayRound = p.source.mayRound && p.xType != kF32;
    const bool wgmma = traits.wgmma && mayRound && p.rows > kMostRowsOfGemv;
    Configuration best{};
    double least = std::numeric_limits<double>::infinity();
    for (const Shape shape : wgmma ? std::span<const Shape>(kWgmmaShapes) : kMmaShapes) {
        // Such a format needs a second copy of the accumulators.
        if (!wgmma && shape.rows > 32 && p.source.encoding.offset == Offset::kMinimum) continue;
        const int together = wgmma ? 4 : p.source.panelsTogether;
        for (int across = together; across <= shape.mostWarps; across += together) {
            for (int turns = 1; across * turns <= shape.mostWarps; ++turns) {
                for (int splits = 1; splits <= std::min(kMostSplits, p.extents.chunks()); ++splits) {
                    if (splits > 1 && ceilDiv(p.rows, shape.rows) * ceilDiv(p.extents.panels(), across) >= multiprocessors) break;
                    Configuration c{shape.rows, wgmma, shape.mostWarps, {across, turns, splits}};
                    complete(c, traits, p);
                    const double cycles = cyclesOf(c, p, multiprocessors);
                    if (c.tiling.stages >= 2 && cycles < least) best = c, least = cycles;
                }
            }
        }
    }
    REQUIRE(best.rows > 0, kInternal, "no tiling fits");
    return best;
}

} // namespace

int Configuration::sharedBytes() const { return tiling.stages * tiling.stageBytes + pieceBytesOf(*this) + kOtherBytes; }

Configuration configurationFor(const nvidia::Traits &traits, const Problem &problem) {
    return traits.tileWithNominalKernels(
        [&](int multiprocessors) { return fastestOn(multiprocessors, traits, problem); },
        [](const Configuration &c) { return std::pair(c.rows, c.tiling.splits > 1); });
}

} // namespace infini::mixed
