#include "infiniop/gemm/quantize/quantize.h"

#include "infiniop/core/builder.h"
#include "infiniop/core/scalar.h"

namespace infini::quantize {

Plan<Args> planTensor(const Device &device, Job job, const Tensor &x_packed, const Tensor &x_scale, const Tensor &x) {
    requireDtype(NAMED(x), kFloatsUpTo32);
    requireDtype(NAMED(x_packed), {INFINI_DTYPE_I8});
    requireShape(NAMED(x_packed), x.shape, NAMED(x));
    requireDtype(NAMED(x_scale), {kF32});
    requireOneElement(NAMED(x_scale));
    if (x.empty()) return {};

    const auto planRows = [&](const Tensor &codes, const Tensor &values) {
        Loop rows(x.shape, {codes.strides, values.strides, {}});
        const int64_t width = rows.take(0).extent;
        return planOn(device, Problem{job, x.dtype, rows, width});
    };
    const Loop::Dim row = Loop(x.shape, {x_packed.strides, x.strides}).take(0);
    if (row.strides[0] == 1 && row.strides[1] == 1) return planRows(x_packed, x);

    PlanBuilder<Args> plan(device);
    const auto staged = [&](const Buffer &buffer, bool isOutput) {
        return isOutput ? plan.stageOutput(buffer, buffer.isDense()) : plan.stageInput(buffer, buffer.isDense());
    };
    const Buffer codes = staged(plan.argument(plan.args.codes, x_packed), job == Job::kEncodeTensor);
    const Buffer values = staged(plan.argument(plan.args.values, x), job == Job::kDecodeTensor);
    const auto bind = [](Args args, void *stagedCodes, void *stagedValues) {
        args.codes = stagedCodes;
        args.values = stagedValues;
        return args;
    };
    plan.add(planRows(codes, values), bind, codes, values);
    return plan.finish();
}

} // namespace infini::quantize
