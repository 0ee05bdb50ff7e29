#include "plan.h"

#include <algorithm>

namespace infini::opencl {

Plan planInt4Gemm(const Planner &planner, const infiniopProblem_t &problem) {
    const Traits &traits = planner.traits;
    const infiniopPluginTensor_t &y = problem.tensors[0], &x = problem.tensors[1], &codes = problem.tensors[2],
                                 &scales = problem.tensors[3];
    const int cpuLanes = traits.floatLanes >= 16 ? 16 : 8, lanes = traits.group == 1 ? cpuLanes : 4,
              rows = y.shape[0] == 1 ? 1 : 4;
    // With more rows, a GPU does better to expand the weights for a tiled GEMM.
    if ((traits.group > 1 && y.shape[0] > 32) || codes.shape[2] % lanes != 0) return {};

    const int64_t tiles = ceilDiv(y.shape[0], rows) * ceilDiv(y.shape[1], lanes), lines = codes.shape[1];
    const int64_t team =
        std::min({planner.teamFor(lines, 4), planner.teamFor(2 * traits.saturation(), tiles), int64_t{64}});
    const struct {
        int64_t m, n, lines, linesOfGroup, groups, strip, yPitch, xPitch, team, opaqueZero;
    } shape{y.shape[0],   y.shape[1], lines, lines / scales.shape[1], scales.shape[1], codes.shape[2], y.strides[0],
            x.strides[0], team,       0};
    const int linesOfTurn = traits.group == 1 ? 1 : (shape.linesOfGroup % 4 == 0 && rows == 1 ? 4 : 2);
    const auto macros =
        fmt::format("{}LINES={} ROWS={} Scale={} SCALE_FORMAT={}", planner.macrosOfReals(y.dtype, lanes), linesOfTurn,
                    rows, planner.typeOf(scales.dtype), formatOf(scales.dtype));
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
