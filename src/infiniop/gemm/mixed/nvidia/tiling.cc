#include "infiniop/gemm/mixed/nvidia/tiling.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace infini::mixed {
namespace {

// Times are in cycles, and rates in bytes a cycle for each multiprocessor. They were measured on an H200.
constexpr double kMemoryRate = 18, kCacheRate = 36;
constexpr double kCyclesPerInstruction = 1.4; // Of a scheduler that has enough warps.
constexpr double kTileCycles = 600, kReductionCycles = 3500;
constexpr int kOtherBytes = kControlBytes + kSwizzlePeriod; // Before the aligned stages.
// More gains nothing, and whatever else a block reads has to wait behind them.
constexpr int kBytesInFlight = 96 << 10, kPrefetchBytes = 16 << 10;
constexpr int kMostSplits = 16, kMostRowsOfGemv = 16;

constexpr int kMmaRows[] = {8, 16, 32, 64}, kWgmmaRows[] = {32, 48, 64, 96, 128};

// The matrices that have rows, and how many each has, if rows choose at random.
struct Demand {
    explicit Demand(const gemm::RowGroups &rows) {
        const double mean = 1.0 * rows.count / rows.groups;
        const bool isRandom = rows.mode != gemm::Rows::kChosen && rows.groups > 1;
        matrices = rows.mode == gemm::Rows::kChosen ? rows.count : (isRandom ? -rows.groups * std::expm1(-mean) : 1);
        size = rows.count / matrices;
        deviation = isRandom ? std::sqrt(mean) : 0;
    }

    double tilesOf(int tileRows) const {
        double sum = 0;
        for (const double z : {-1.6, -0.8, -0.25, 0.25, 0.8, 1.6})
            sum += std::max(std::ceil((size + z * deviation) / tileRows), 1.0);
        return matrices * sum / 6;
    }

    double matrices, size, deviation;
};

int pieceBytesOf(const Configuration &c) {
    return c.blocking.turns * pieceRowsOf(c.schedule.tileRows) * (c.blocking.across * kPanel + kPiecePadding) *
           sizeOf(kF32);
}

class Chooser {
public:
    Chooser(const nvidia::Traits &traits, const Problem &problem, int multiprocessors)
        : traits_(traits), p_(problem), demand_(problem.tiling.rows), multiprocessors_(multiprocessors) {}

    Configuration fastest() {
        const Encoding &encoding = p_.source.encoding;
        const bool isLone = demand_.size == 1 && demand_.deviation == 0 && encoding.groups >= 4;
        const bool wgmma = traits_.wgmma && p_.source.mayRound && p_.x.dtype != kF32 &&
                           demand_.size + 2 * demand_.deviation > kMostRowsOfGemv;
        if (isLone) {
            tryTiles(Method::kLoneRow, kMmaRows[0]);
        } else if (wgmma) {
            for (const int rows : kWgmmaRows) tryTiles(Method::kWgmma, rows);
        } else {
            for (const int rows : kMmaRows) { // Minima need a second copy of the accumulators.
                if (rows <= 32 || encoding.offset != Offset::kMinimum) tryTiles(Method::kMma, rows);
            }
        }
        REQUIRE(best_.blocking.stages > 0, kInternal, "no tile fits the shared memory");
        return best_;
    }

private:
    void tryTiles(Method method, int rows) {
        const int together = method == Method::kWgmma ? 4 : (keepsGatesApart(p_) ? 2 : p_.source.panelsTogether);
        const double rowTiles = demand_.tilesOf(rows);
        for (int across = together; across <= mostWarpsOf(rows); across += together) {
            const double tiles = rowTiles * static_cast<double>(ceilDiv(p_.extents.panels(), across));
            const int mostSplits = tiles < multiprocessors_ ? std::min(kMostSplits, p_.extents.chunks()) : 1;
            for (int turns = 1; across * turns <= mostWarpsOf(rows); ++turns) {
                for (int splits = 1; splits <= mostSplits; ++splits) {
                    const Configuration c = completed({method, {across, turns}, {rows}}, splits);
                    const double cycles = cyclesOf(c, rowTiles, tiles * c.schedule.splits);
                    if (c.blocking.stages >= 2 && cycles < least_) best_ = c, least_ = cycles;
                }
            }
        }
    }

    // All but the count of items and the scope.
    Configuration completed(Configuration c, int splits) const {
        constexpr int kBand = 16;
        Blocking &b = c.blocking;
        const int rows = c.schedule.tileRows, chunks = p_.extents.chunks();
        const int weightBytes = b.warps() * p_.source.panelBytes;
        const int64_t chunksPerSplit = roundUp(ceilDiv(chunks, splits), b.turns);
        b.stageBytes = static_cast<int>(roundUp(b.turns * rows * kRowBytes + weightBytes, kSwizzlePeriod));
        b.stages = std::min({kMostStages, (traits_.sharedBytesPerBlock - kOtherBytes - pieceBytesOf(c)) / b.stageBytes,
                             std::max(3, kBytesInFlight / weightBytes)});
        b.prefetchBytes = std::min<int>(kPrefetchBytes / b.across, chunks * p_.source.panelBytes);
        c.schedule = {.tileRows = rows,
                      .rowUnit = 8,
                      .tilePlaces = b.across * kPanel,
                      .cluster = 1,
                      .placeTiles = static_cast<int>(ceilDiv(p_.extents.panels(), b.across)),
                      .steps = chunks,
                      .stepsPerSplit = static_cast<int>(chunksPerSplit),
                      .splits = static_cast<int>(ceilDiv(chunks, chunksPerSplit)),
                      .band = kBand};
        return c;
    }

    // What a fragment of 16 x 16 weights takes of a warp's scheduler or tensor core.
    double cyclesOfFragment(const Configuration &c) const {
        const Encoding &e = p_.source.encoding;
        const double rows = c.schedule.tileRows;
        const double decoding = e.code == Code::kInt4 || e.code == Code::kInt8 ? 16 : 21;
        if (c.method == Method::kLoneRow) return kCyclesPerInstruction * (decoding + 2);
        if (c.method == Method::kMma) return kCyclesPerInstruction * (decoding + e.groups + rows / 16 * (6 + e.groups));
        return std::max(rows / 2 + 4, kCyclesPerInstruction * (decoding + 6 + e.groups) + rows / 4);
    }

    double cyclesOf(const Configuration &c, double rowTiles, double items) const {
        constexpr int kFragments = 2 * kChunk / 16;
        const Blocking &b = c.blocking;
        const gemm::Schedule &s = c.schedule;
        const double rows = p_.tiling.rows.count / rowTiles;
        const auto sharing = static_cast<double>(ceilDiv(b.warps(), 4)); // The warps on the busiest scheduler.
        const double computing = kFragments * cyclesOfFragment(c) * (sharing + 0.4 / (sharing * sharing));
        const double loading = (b.turns * rows * kRowBytes + b.warps() * p_.source.panelBytes) / kCacheRate;
        const double stage = std::max(computing, loading) * (b.stages < 3 ? 1.3 : 1);
        const double writing = rows * (b.turns == 1 && s.splits == 1 ? 20 : 45) + 120 * b.turns;
        const double tile = stage * (1.0 * s.stepsPerSplit / b.turns + 0.3) + kTileCycles + writing;
        const double busy = tile * std::ceil(items / multiprocessors_);
        const double rate = kMemoryRate * multiprocessors_;
        const double reading = demand_.matrices * p_.extents.panels() * s.steps * p_.source.panelBytes / rate;
        const double partials = 1.0 * p_.tiling.rows.count * p_.extents.columns * s.splits * sizeOf(kF32);
        return std::max(busy, reading) + 0.2 * std::min(busy, reading) +
               (s.splits > 1 ? kReductionCycles + 100 * s.splits + partials / rate : 0);
    }

    const nvidia::Traits &traits_;
    const Problem &p_;
    Demand demand_;
    int multiprocessors_;
    Configuration best_{};
    double least_ = std::numeric_limits<double>::infinity();
};

// With groups, the most there can be.
unsigned itemsOf(const gemm::RowGroups &rows, const gemm::Schedule &s) {
    const int64_t ofGroups = rows.mode == gemm::Rows::kChosen ? rows.count : rows.groups;
    const int64_t rowTiles = rows.mode == gemm::Rows::kAll
                                 ? ceilDiv(rows.count, s.tileRows)
                                 : std::min<int64_t>(rows.count / s.tileRows + ofGroups, rows.count);
    const int64_t items = rowTiles * s.placeTiles * s.splits;
    REQUIRE(items <= std::numeric_limits<int32_t>::max(), kBadShape,
            "the tensors need {} tiles; a GPU takes fewer than 2^31", items);
    return static_cast<unsigned>(items);
}

} // namespace

int Configuration::sharedBytes() const {
    return kOtherBytes + blocking.stages * blocking.stageBytes + pieceBytesOf(*this);
}

Configuration configurationFor(const nvidia::Traits &traits, const Problem &problem) {
    const gemm::RowGroups &rows = problem.tiling.rows;
    const gemm::Output &output = problem.tiling.output;
    const bool isGeneral =
        rows.mode != gemm::Rows::kAll || output.hasResidual || output.activation.kind != gemm::Activation::kNone;
    const auto fastestOn = [&](int multiprocessors) {
        Configuration c = Chooser(traits, problem, multiprocessors).fastest();
        c.schedule.items = itemsOf(rows, c.schedule);
        const bool isOneWave =
            rows.count <= c.schedule.tileRows && static_cast<int>(c.schedule.items) <= multiprocessors;
        c.scope = isGeneral ? Scope::kGeneral : (isOneWave ? Scope::kOneWave : Scope::kOneMatrix);
        return c;
    };
    return traits.tileWithNominalKernels(fastestOn, [](const Configuration &c) {
        return std::tuple(c.schedule.tileRows, c.scope, c.schedule.splits > 1);
    });
}

} // namespace infini::mixed
