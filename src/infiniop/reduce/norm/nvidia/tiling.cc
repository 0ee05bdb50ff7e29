#include "infiniop/reduce/norm/nvidia/tiling.h"

#include "infiniop/devices/nvidia/cuda/divisor.h"

#include <bit>

namespace infini::norm {
namespace {

int64_t powerOfTwoAbove(int64_t value) { return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(value))); }

} // namespace

RowTiling chooseTiling(const nvidia::Traits &gpu, const Rows &rows) {
    const int64_t inputs = rows.has(kAddend) ? 2 : 1;
    const int64_t elementBytes = sizeOf(rows.dtype);
    const int64_t packSize = kPackBytes / elementBytes;
    const int64_t stagedBytes = rows.width * inputs * elementBytes;
    // Several blocks must fit on a multiprocessor, so that some load while others compute.
    const int64_t mostStagedBytes = std::min(72 << 10, gpu.sharedBytesPerBlock / 2);
    const int64_t splitSegmentBytes = (rows.has(kBias) ? 8 : 16) << 10;

    RowTiling tiling{.stage = kWholeRow, .segments = 1};
    if (stagedBytes > gpu.largestCluster * mostStagedBytes) {
        tiling = {.stage = kMeasure, .segments = ceilDiv(stagedBytes, splitSegmentBytes)};
    } else if (stagedBytes > mostStagedBytes) {
        tiling = {.stage = kCluster, .segments = powerOfTwoAbove(ceilDiv(stagedBytes, mostStagedBytes))};
    }
    // A causal row grows with each token, so it would otherwise need both kinds of kernel.
    tiling.ragged = rows.width % packSize != 0 || rows.causal;
    const int64_t packs = ceilDiv(ceilDiv(rows.width, tiling.segments), packSize);
    constexpr int64_t kPacksInCacheLine = 8;
    tiling.segmentLength =
        static_cast<int>((tiling.segments > 1 ? roundUp(packs, kPacksInCacheLine) : packs) * packSize);
    tiling.segments = ceilDiv(rows.width, tiling.segmentLength);

    // More packs for each thread spread the fixed cost of a segment; fewer keep the memory accesses close together.
    const bool costlyEnds = tiling.ragged && (!rows.has(kWeight) || (rows.has(kBias) && elementBytes == 2) ||
                                              (packs < 256 && (rows.has(kBias) || rows.has(kAddend))));
    const int64_t mostPacksPerThread = costlyEnds || tiling.stage != kWholeRow ? 9 : 5;
    tiling.threads = static_cast<int>(
        std::clamp<int64_t>(powerOfTwoAbove(ceilDiv(packs * inputs, mostPacksPerThread)), 4, kMaxBlockThreads));

    // Registers shorten a decoding step, and with two outputs they leave the L1 cache to the weights.
    constexpr int64_t kMostHeld = 3;
    if ((rows.kind == Kind::kRmsNorm || rows.kind == Kind::kL2Norm || rows.has(kSide)) && tiling.stage == kWholeRow &&
        !tiling.ragged && rows.dtype != kF64 && packs <= kMostHeld * kMaxBlockThreads) {
        tiling.threads = static_cast<int>(std::max<int64_t>(powerOfTwoAbove(ceilDiv(packs, kMostHeld)), 4));
        tiling.held = static_cast<int>(ceilDiv(packs, tiling.threads));
    }

    const int64_t rowsInWarp = std::max(32 / tiling.threads, 1);
    // With few rows, smaller blocks reach more multiprocessors.
    const int64_t rowsPerBlock =
        std::min<int64_t>(kSharedBlockThreads / tiling.threads, rows.loop.count() / gpu.multiprocessors);
    tiling.rowsPerBlock = static_cast<int>(roundUp(std::max<int64_t>(rowsPerBlock, 1), rowsInWarp));
    // The room beyond a row lets a ragged one keep its misalignment.
    const int64_t alignment = stagingAlignmentFor(tiling.threads);
    const int64_t room = tiling.ragged || alignment == kPackBytes ? alignment : 0;
    tiling.stagedPitch = static_cast<int>(roundUp(tiling.segmentLength * elementBytes + room, alignment));
    tiling.sharedBytes = tiling.held > 0 ? 0 : tiling.rowsPerBlock * static_cast<int>(inputs) * tiling.stagedPitch;
    // Only a few large blocks fit on a multiprocessor, and none of them may be loading. RmsNorm is too quick for that.
    if (gpu.largestCluster > 1 && tiling.sharedBytes > mostStagedBytes / 2 && rows.kind != Kind::kRmsNorm) {
        tiling.rowsAhead = static_cast<int>(gpu.l2Bytes / 5 / stagedBytes);
    }
    // Nor do registers hold enough rows to keep memory busy. Short rows lose more by the requests than they gain.
    if (tiling.held > 0 && stagedBytes >= 4096) tiling.rowsAhead = static_cast<int>(gpu.l2Bytes / 10 / stagedBytes);
    return tiling;
}

} // namespace infini::norm
