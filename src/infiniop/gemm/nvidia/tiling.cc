#include "infiniop/gemm/nvidia/tiling.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace infini::gemm {
namespace {

// Of an H200, in bytes a cycle and in cycles. Only their ratios matter, and those differ little among GPUs.
constexpr double kDramRate = 2600, kMultiprocessorRate = 36;
constexpr double kTileCycles = 600, kEpilogueCyclesPerRow = 10, kReductionCycles = 3500;

// How many groups have rows, and how many each then has, if they are spread evenly.
struct Spread {
    explicit Spread(const RowGroups &rows)
        : groups(rows.mode == Rows::kChosen ? rows.count : std::min(rows.groups, rows.count)),
          size(ceilDiv(rows.count, groups)) {}

    int64_t groups, size;
};

int64_t itemsOf(const Spread &spread, const Schedule &s) {
    return spread.groups * ceilDiv(spread.size, s.tileRows) * s.placeTiles * s.splits;
}

Schedule scheduleWith(const Tiling &tiling, const TileLimits &limits, int tileRows, int splits) {
    constexpr int64_t kBandBytes = 16 << 20;
    const RowGroups &rows = tiling.rows;
    const int64_t placeTiles = ceilDiv(tiling.columns.places(), limits.places);
    const int cluster = limits.pairs && placeTiles > 1 && std::min<int64_t>(Spread(rows).size, tileRows) >= 96 ? 2 : 1;
    const int64_t stepsPerSplit = ceilDiv(limits.steps, splits);
    Schedule s{.tileRows = tileRows,
               .rowUnit = limits.rowUnit,
               .tilePlaces = limits.places,
               .cluster = cluster,
               .placeTiles = static_cast<int>(ceilDiv(placeTiles, cluster)),
               .steps = limits.steps,
               .stepsPerSplit = static_cast<int>(stepsPerSplit),
               .splits = static_cast<int>(ceilDiv(limits.steps, stepsPerSplit)),
               .band = static_cast<int>(
                   std::clamp<int64_t>(kBandBytes / (int64_t{tileRows} * limits.bytesPerRow * limits.steps), 8, 64))};
    const int64_t rowTiles = rows.mode == Rows::kAll
                                 ? ceilDiv(rows.count, tileRows)
                                 : std::min<int64_t>(rows.count / tileRows + Spread(rows).groups, rows.count);
    const int64_t items = rowTiles * s.placeTiles * s.splits;
    REQUIRE(items <= std::numeric_limits<int32_t>::max(), kBadShape,
            "the tensors need {} tiles; a GPU takes fewer than 2^31", items);
    s.items = static_cast<unsigned>(items);
    return s;
}

double cyclesOf(const Tiling &tiling, const TileLimits &limits, const Schedule &s, int multiprocessors) {
    const Spread spread(tiling.rows);
    const auto rows = static_cast<double>(roundUp(ceilDiv(spread.size, ceilDiv(spread.size, s.tileRows)), s.rowUnit));
    const double step = std::max(limits.cyclesPerRow * rows,
                                 (limits.weightBytes + limits.bytesPerRow * rows / s.cluster) / kMultiprocessorRate);
    const auto waves = static_cast<double>(ceilDiv(itemsOf(spread, s) * s.cluster, multiprocessors));
    const double weights = static_cast<double>(spread.groups * s.placeTiles * s.cluster) * s.steps * limits.weightBytes;
    const double partials = 2.0 * sizeof(float) * s.splits * tiling.rows.count * tiling.columns.places();
    return std::max(waves * (s.stepsPerSplit * step + kTileCycles + kEpilogueCyclesPerRow * rows),
                    weights / kDramRate) +
           (s.splits > 1 ? kReductionCycles + partials / kDramRate : 0);
}

} // namespace

Element elementOf(Dtype dtype) {
    return dtype == kF32    ? Element::kF32
           : dtype == kF16  ? Element::kF16
           : dtype == kBF16 ? Element::kBF16
                            : Element::kF8;
}

Dtype precisionOf(const Output &output) {
    return output.type == Element::kF32 && output.activation.kind != Activation::kNone ? kF32 : kF16;
}

Output outputAt(Output output, void *y, const void *residual, const void *scale) {
    const int quadBytes = 4 * bytesOf(output.type);
    output.y = y;
    output.residual = residual;
    output.scale = static_cast<const float *>(scale);
    output.hasQuads = (output.columns | output.pitch | output.residualPitch) % 4 == 0 && isAligned(y, quadBytes) &&
                      isAligned(residual, quadBytes);
    return output;
}

OutputForm formOf(const Tiling &tiling, Dtype half) {
    const Output &out = tiling.output;
    if (tiling.schedule.splits > 1) return OutputForm::kF32;
    if ((out.columns | out.pitch | out.residualPitch) % 8 != 0) return OutputForm::kAny;
    const bool isLinear = out.activation.kind == Activation::kNone;
    if (out.type != elementOf(half))
        return out.type == Element::kF32 && isLinear && !out.hasResidual ? OutputForm::kF32 : OutputForm::kAny;
    if (isLinear) return out.hasResidual ? OutputForm::kResidual : OutputForm::kHalf;
    return out.activation.kind == Activation::kSwiglu && !out.hasResidual ? OutputForm::kSwiglu : OutputForm::kAny;
}

Schedule scheduleOf(const nvidia::Device &device, const Tiling &tiling, const TileLimits &limits) {
    constexpr int kMostSplits = 32, kLeastSteps = 4;
    const int64_t size = Spread(tiling.rows).size;
    const auto fitted = [&](int most) {
        // Groups differ, so there is room for more than their mean, though that costs stages.
        const int64_t rows = tiling.rows.mode == Rows::kAll ? ceilDiv(size, ceilDiv(size, most)) : size + size / 8 + 12;
        return static_cast<int>(std::min<int64_t>(roundUp(rows, limits.leastRows), most));
    };
    const auto bestFor = [&](int multiprocessors) {
        Schedule best = scheduleWith(tiling, limits, fitted(limits.mostRows), 1);
        if (itemsOf(Spread(tiling.rows), best) >= int64_t{4} * multiprocessors) return best;
        const int mostSplits = limits.splits ? std::clamp(limits.steps / kLeastSteps, 1, kMostSplits) : 1;
        const int shortest = std::max(limits.leastRows, std::min(limits.mostRows, 64));
        for (int most = limits.mostRows; most >= shortest; most = static_cast<int>(std::bit_floor(most - 1U))) {
            for (int splits = 1; splits <= mostSplits; ++splits) {
                const Schedule other = scheduleWith(tiling, limits, fitted(most), splits);
                if (cyclesOf(tiling, limits, other, multiprocessors) <
                    0.97 * cyclesOf(tiling, limits, best, multiprocessors))
                    best = other;
            }
        }
        return best;
    };
    return device.traits.tileWithNominalKernels(bestFor, [](const Schedule &s) { return s.splits > 1; });
}

int64_t blocksOf(const nvidia::Device &device, const Tiling &tiling, int resident) {
    const Schedule &s = tiling.schedule;
    const int64_t clusters = std::max(resident * device.traits.multiprocessors / s.cluster, 1);
    // With as many items for each, all share the memory's bandwidth to the end.
    const int64_t even = tiling.rows.mode == Rows::kAll ? ceilDiv(s.items, ceilDiv(s.items, clusters)) : s.items;
    return std::min(even, clusters) * s.cluster;
}

SplitK::SplitK(const nvidia::Device &device, const Tiling &tiling) : splits_(tiling.schedule.splits) {
    if (splits_ == 1) return;
    const int64_t places = roundUp(tiling.columns.places(), 64);
    partials_ = {.pitch = places,
                 .splitStride = places * tiling.rows.count,
                 .columns = static_cast<int>(places),
                 .type = Element::kF32};
    shape_ = {ceilDiv(partials_.splitStride / 8, kReductionThreads), kReductionThreads};
    kernel_ = device.load({.file = "infiniop/gemm/cuda/split_k.cuh",
                           .kernels = {"gemm::reduceSplits"},
                           .result = precisionOf(tiling.output)})[0];
}

} // namespace infini::gemm
