#include "loop.h"
#include "plan.h"

namespace infini::opencl {

Plan planScan(const Planner &planner, const infiniopProblem_t &problem) {
    Loop loop = Loop::over({problem.tensors, 2});
    const Axis row = loop.takeLast();
    const int64_t rows = loop.elements(), team = planner.teamFor(row.extent, 32);
    const infiniDtype_t dtype = problem.tensors[0].dtype;
    const bool isSoft = dtype == INFINI_DTYPE_F64 && !planner.traits.hasF64 && problem.combine == INFINIOP_COMBINE_SUM;
    const auto program = planner.program(
        "scan", isSoft ? "T=long SOFT_SUM=1" : fmt::format("T={}", planner.typeOf(dtype)), sources::scan);
    return {[=, table = planner.table(loop.collapsed().words()), combine = cl_int{problem.combine}](const Run &run) {
        program->launch(run.stream, rows * team, run.data[0], run.data[1], *table, rows, row.extent, row.strides[0],
                        row.strides[1], team, combine);
    }};
}

} // namespace infini::opencl
