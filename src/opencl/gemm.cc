// Chooses among the forms of kernels/gemm.cl.
#include "plan.h"

#include <algorithm>

namespace infini::opencl {
namespace {

struct GemmShape {
    int64_t batches, m, n, k;
    struct {
        int64_t batch, row, column;
    } c, a, b;
    int64_t team = 1;

    int64_t tiles(int64_t height, int64_t width) const { return batches * ceilDiv(m, height) * ceilDiv(n, width); }
};

struct GemmForm {
    std::string macros;
    int lanes;
    int64_t items;
    bool mayAlign = false;
};

GemmForm chooseForm(const Planner &planner, GemmShape &g, infiniDtype_t dtype) {
    const Traits &traits = planner.traits;
    const bool isF64 = dtype == INFINI_DTYPE_F64;
    if (traits.group == 256 && traits.localBytes >= 20 << 10 && g.m > 16 && g.n > 16) {
        const int parts = !isF64 && std::min(g.m, g.n) > 64 && g.tiles(128, 128) >= traits.units ? 2 : 1;
        return {fmt::format("PARTS={}", parts), 4, g.tiles(64 * parts, 64 * parts) * traits.group};
    }
    // A whole register on a CPU, and 16 bytes of memory on a GPU.
    int lanes = sizeOf(dtype) == 2 ? 8 : 4;
    if (traits.group == 1) lanes = traits.floatLanes >= 16 && !isF64 ? 16 : 8;
    if (g.n == 1 || (g.k > 1 && std::abs(g.b.row) < std::abs(g.b.column))) {
        const int rows = g.m == 1 ? 1 : 4;
        g.team =
            std::min<int64_t>(planner.teamFor(g.k, 2 * lanes), g.tiles(rows, 4) * 64 < traits.saturation() ? 256 : 128);
        const bool mayAlign = g.a.column == 1 && g.b.row == 1 && !isF64 &&
                              (g.k | g.a.batch | g.a.row | g.b.batch | g.b.column) % lanes == 0;
        return {fmt::format("DOTS=1 ROWS={} TURNS={}", rows, rows == 1 ? 2 : 1), lanes, g.tiles(rows, 4) * g.team,
                mayAlign};
    }
    const int rows = g.m == 1 ? 1 : (traits.group == 1 ? 8 : 4);
    g.team = std::min(planner.teamFor(g.k, 16), planner.teamFor(traits.saturation(), g.tiles(rows, lanes)));
    return {fmt::format("AXPYS=1 ROWS={}", rows), lanes, g.tiles(rows, lanes) * g.team};
}

} // namespace

Plan planGemm(const Planner &planner, const infiniopProblem_t &problem) {
    const infiniopPluginTensor_t &c = problem.tensors[0], &a = problem.tensors[1], &b = problem.tensors[2];
    const auto stridesOf = [](const infiniopPluginTensor_t &t) {
        return decltype(GemmShape::c){t.strides[0], t.strides[1], t.strides[2]};
    };
    GemmShape shape{c.shape[0], c.shape[1], c.shape[2], a.shape[2], stridesOf(c), stridesOf(a), stridesOf(b)};
    const GemmForm form = chooseForm(planner, shape, c.dtype);
    const Planner::Source source{planner.macrosOfReals(c.dtype, form.lanes) + form.macros, std::string(sources::gemm)};
    const Forms forms = planner.forms("gemm", source, form.mayAlign ? std::optional(source) : std::nullopt);
    return {[=, items = form.items, isF64 = c.dtype == INFINI_DTYPE_F64](const Run &run) {
        const double alpha = run.scalars[0].real, beta = run.scalars[1].real;
        Program &program = forms.choose(isAligned(run.data[1]) && isAligned(run.data[2]));
        if (isF64) return program.launch(run.stream, items, std::span(run.data, 3), shape, alpha, beta);
        program.launch(run.stream, items, std::span(run.data, 3), shape, static_cast<float>(alpha),
                       static_cast<float>(beta));
    }};
}

} // namespace infini::opencl
