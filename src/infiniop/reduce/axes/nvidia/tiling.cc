#include "infiniop/reduce/axes/nvidia/tiling.h"

#include "infiniop/devices/nvidia/nest.h"

#include <bit>
#include <numeric>

namespace infini::reduction {
namespace {

constexpr int kBlockShift = std::countr_zero(unsigned{kThreads});
constexpr int kWarpShift = 5;

// A thread adds no more terms than this to one state, which keeps the rounding small.
constexpr int64_t kLongestSum = 256;
constexpr int64_t kMostPacks = 64; // The same for a state that takes whole packs.
// With fewer loads than this for each thread, merging their states costs more than the extra threads gain.
constexpr int64_t kLoadsWorthAThread = 8;

int shiftAbove(int64_t count) { return static_cast<int>(std::bit_width(static_cast<uint64_t>(count - 1))); }
int shiftBelow(int64_t count) { return static_cast<int>(std::bit_width(static_cast<uint64_t>(count))) - 1; }

int64_t packSizeOf(const Problem &problem) { return kPackBytes / sizeOf(problem.dtype); }

Teams teamsOf(int teamShift, int columnShift, int64_t count, int64_t parts) {
    return {teamShift, columnShift, count, parts, nvidia::divisorOf(ceilDiv(count, kThreads >> teamShift))};
}

int columnShiftOf(const Problem &problem) {
    // Labels that are read at the finish must still be in a cache, so such a team is narrow and soon done.
    const int widest = problem.formula.labelled == Labelled::kAtFinish ? 3 : kWarpShift;
    return std::min(shiftAbove(ceilDiv(problem.kept.row.extent, packSizeOf(problem))), widest);
}

} // namespace

bool goesAcross(const Problem &problem) {
    const bool fewTerms = problem.reduced.count < packSizeOf(problem) * 2 && problem.kept.row.extent >= kThreads;
    return problem.favoursColumns() || fewTerms;
}

bool startsAtPacks(const Problem &problem, const Loop &rows, const Loop &others) {
    for (int k = 0; k < problem.inputs; ++k) {
        if (!nvidia::keepsAlignment(rows, k, packSizeOf(problem)) ||
            !nvidia::keepsAlignment(others, k, packSizeOf(problem)))
            return false;
    }
    return true;
}

Teams teamsAlong(const Problem &problem, int multiprocessors) {
    const int64_t outputs = problem.kept.count;
    const int64_t packs = std::max<int64_t>(ceilDiv(problem.reduced.count, packSizeOf(problem)), 1);
    // One wave of blocks, with registers to spare for any formula.
    const int64_t toFill = ceilDiv(int64_t{multiprocessors} * kResidentAlong * kThreads, outputs);
    // Merging costs as much as many packs, so a team is as small as it may be; unless it has many streams to read.
    const int64_t share = problem.inputs > 2 ? kLoadsWorthAThread : kMostPacks;
    const int64_t busy =
        std::max({ceilDiv(packs, share), std::min<int64_t>(packs, 4), std::min(packs, toFill * 2 / 3)});
    const int teamShift = std::min(shiftAbove(busy), kBlockShift);
    // Two rounds of loads take less time than a second kernel.
    const int64_t worthwhile = packs / (kThreads * kLoadsWorthAThread);
    const int64_t needed = ceilDiv(packs, kThreads * kMostPacks);
    const int64_t wave = std::max<int64_t>(toFill / kThreads, 1);
    const int64_t parts = needed > wave ? roundUp(needed, wave) : std::max(std::min(wave, worthwhile), needed);
    return teamsOf(teamShift, 0, outputs, parts);
}

Cut cutOf(const Problem &problem, bool aligned) {
    const Space &reduced = problem.reduced;
    const int64_t size = packSizeOf(problem);
    const int64_t width = reduced.count > 0 ? reduced.row.extent : 0;
    // A shifted load reads up to a pack beyond its own, on either side.
    const int64_t margin = aligned || problem.inputs == 1 ? 0 : size;
    const int64_t reserved = aligned ? 0 : size - 1 + 2 * margin;
    const int64_t packs = problem.isDense(reduced) ? std::max<int64_t>(width - reserved, 0) / size : 0;
    const auto items = [&](int64_t perRow) {
        return Items{nvidia::divisorOf(std::max<int64_t>(perRow, 1)), perRow * reduced.rows.count()};
    };
    Cut cut{.packs = items(packs),
            .edges = items(width - packs * size),
            .margin = static_cast<int>(margin),
            .packedElements = packs * size};
    std::copy_n(reduced.row.strides.begin(), kMaxInputs, cut.strides);
    return cut;
}

int64_t rowsToJoin(const Problem &problem) {
    constexpr int64_t kFewestRows = 1024; // So that the states are small beside the input.
    const Space &kept = problem.kept;
    const Space &reduced = problem.reduced;
    const bool isMatrix = kept.all.rank() == 1 && reduced.all.rank() == 1 && problem.isDense(kept) &&
                          std::count(reduced.row.strides.begin(), reduced.row.strides.begin() + problem.inputs,
                                     kept.count) == problem.inputs;
    const bool joins = isMatrix && reduced.count >= kFewestRows && problem.formula.labelled == Labelled::kNever;
    return joins ? packSizeOf(problem) / std::gcd(kept.count, packSizeOf(problem)) : 1;
}

Problem withRowsJoined(const Problem &problem, int64_t rows) {
    const auto line = [](int64_t extent, int64_t stride, size_t operands) {
        return Space(DimsView(&extent, 1), std::vector(operands, DimsView(&stride, 1)));
    };
    Problem joined = problem;
    if (rows == 1) return joined;
    joined.kept = line(rows * problem.kept.count, 1, kKeptOperands);
    joined.reduced = line(problem.reduced.count / rows, joined.kept.count, kMaxInputs);
    return joined;
}

Teams teamsAcross(const Problem &problem, int multiprocessors) {
    const int64_t terms = std::max<int64_t>(problem.reduced.count, 1);
    const int columnShift = columnShiftOf(problem);
    const int64_t teams = problem.kept.rows.count() * columnsOf(problem).teamsPerRow.value;
    // One wave of as many blocks as the states' registers allow; single elements need more of those than packs.
    const bool singles = problem.kept.row.extent % packSizeOf(problem) != 0;
    const int64_t registers = (problem.formula.words + (singles ? 1 : 0)) * packSizeOf(problem);
    const int64_t resident = registers <= 20 ? kResidentAcross : 2;
    const int64_t toFill = multiprocessors * resident * kThreads / (teams << columnShift);
    const int64_t worthwhile = ceilDiv(terms, kLoadsWorthAThread);
    // Narrow rows of outputs leave a warp's other lanes to the next terms, which lie right behind.
    const int64_t toCoalesce = std::min<int64_t>(1 << (kWarpShift - columnShift), worthwhile);
    const int64_t splits = std::max({std::min(toFill, worthwhile), toCoalesce, ceilDiv(terms, kLongestSum)});
    const int splitShift = std::min(shiftAbove(splits), kBlockShift - columnShift);
    const int64_t parts = std::max(splits >> splitShift, ceilDiv(terms, kLongestSum << splitShift));
    return teamsOf(columnShift + splitShift, columnShift, teams, parts);
}

Columns columnsOf(const Problem &problem) {
    const Loop::Dim &row = problem.kept.row;
    Columns columns{.teamsPerRow =
                        nvidia::divisorOf(ceilDiv(row.extent, packSizeOf(problem) << columnShiftOf(problem))),
                    .width = row.extent,
                    .areDense = problem.isDense(problem.kept),
                    .outputsArePacks = row.strides[kOutput] == 1 &&
                                       nvidia::keepsAlignment(problem.kept.rows, kOutput, packSizeOf(problem))};
    std::copy_n(row.strides.begin(), kKeptOperands, columns.strides);
    return columns;
}

Teams teamsToMerge(int64_t outputs, int64_t parts) {
    const int columnShift = kBlockShift - std::min(shiftBelow(parts), kBlockShift);
    return teamsOf(kBlockShift, columnShift, ceilDiv(outputs, 1 << columnShift), 1);
}

} // namespace infini::reduction
