#include "infiniop/gemm/scaled/int8.h"
#include "infiniop/gemm/scaled/cpu/multiplier.h"

namespace infini::scaled {
namespace {

Plan<packed::Args> planCpuInt8(const cpu::Device &device, const Int8Problem &problem) {
    constexpr int64_t kMostGemvRows = 3;
    const packed::Problem &p = problem.gemm;
    if (p.rows <= kMostGemvRows || !multipliesBytes(device)) return planOn(device, p);
    const int64_t columns = p.format.columns;
    const Plan<Args> gemm =
        planCpuScaled(device, {.y = {p.dtype, {p.rows, columns}, {p.yPitch, 1}},
                               .x = {p.xType, {p.rows, p.format.sizeK}, {p.xPitch, 1}},
                               .weights = {p.xType, {1, columns, p.format.sizeK}, {0, p.format.columnStride, 1}},
                               .xScales = Tensor{kF32, {p.rows, 1}, {1, 0}},
                               .weightScales = Tensor{kF32, {1, columns, 1}, {0, 1, 0}},
                               .bias = Tensor{p.dtype, {1, columns}, {0, 1}}});
    return {gemm.workspace, [run = gemm.run](const packed::Args &args, Context context) {
                run({args.y, args.x, args.rowScales, args.weights.codes, args.columnScales, args.bias}, context);
            }};
}

} // namespace
} // namespace infini::scaled

BACKEND(scaled, Int8Problem, cpu, planCpuInt8)
