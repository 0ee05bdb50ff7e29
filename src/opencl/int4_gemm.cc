#include "plan.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace infini::opencl {

Plan planInt4Gemm(const Planner &given, const infiniopProblem_t &problem) {
    const Planner planner = given.withGroup(128); // Smaller work-groups spread more evenly over the compute units.
    const Traits &traits = planner.traits;
    const infiniopPluginTensor_t &y = problem.tensors[0], &x = problem.tensors[1], &codes = problem.tensors[2],
                                 &scales = problem.tensors[3];
    const int cpuLanes = traits.floatLanes >= 16 ? 16 : 8, lanes = traits.group == 1 ? cpuLanes : 4,
              rows = y.shape[0] == 1 ? 1 : 4;
    // With more rows, a GPU does better to expand the weights for a tiled GEMM.
    if ((traits.group > 1 && y.shape[0] > 32) || codes.shape[2] % lanes != 0) return {};

    const int64_t tiles = ceilDiv(y.shape[0], rows) * ceilDiv(y.shape[1], lanes), lines = codes.shape[1];
    const int64_t team =
        std::min({planner.teamFor(lines, 8), planner.teamFor(traits.saturation(), tiles), int64_t{64}});
    const int64_t groups = scales.shape[1];
    const int64_t linesOfTurn = traits.group == 1 ? 1 : std::gcd(lines / groups, rows == 1 ? 8 : 2);
    const struct {
        int64_t m, n, lines, linesOfGroup, groups, yPitch, xPitch, tileBits, share, opaqueZero;
    } shape{.m = y.shape[0],
            .n = y.shape[1],
            .lines = lines,
            .linesOfGroup = lines / groups,
            .groups = groups,
            .yPitch = y.strides[0],
            .xPitch = x.strides[0],
            .tileBits = std::countr_zero(static_cast<uint64_t>(traits.group / team)),
            .share = roundUp(ceilDiv(lines, team), linesOfTurn),
            .opaqueZero = 0};
    const auto macros =
        fmt::format("{}LINES={} ROWS={} Scale={} SCALE_FORMAT={} STRIP={} HAS_ZEROS={:d}",
                    planner.macrosOfReals(y.dtype, lanes), linesOfTurn, rows, planner.typeOf(scales.dtype),
                    formatOf(scales.dtype), codes.shape[2], isPresent(problem.tensors[5]));
    const Planner::Source source{macros, std::string(sources::int4_gemm)};
    const Forms forms = planner.forms("multiply", source, x.strides[0] % 8 == 0 ? std::optional(source) : std::nullopt);
    return {[=](const Run &run) {
        forms
            .choose(std::all_of(run.data + 1, run.data + 4, [](const void *p) { return isAligned(p); }) &&
                    isAligned(run.data[5], 4))
            .launch(run.stream, tiles * team, std::span(run.data, 7), shape);
    }};
}

} // namespace infini::opencl
