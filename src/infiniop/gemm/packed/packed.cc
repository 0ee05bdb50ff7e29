#include "infiniop/gemm/packed/packed.h"

#include "infiniop/core/builder.h"

namespace infini::packed {

int extentOf(const char *what, int64_t extent) {
    REQUIRE(extent <= 1 << 30, kBadShape, "there are {} {}; the limit is 2^30", extent, what);
    return static_cast<int>(extent);
}

Format mxfp4Format(Named packed, Named scales, DimsView shape, Named source) {
    const int64_t sizeK = shape.back();
    REQUIRE(sizeK > 0 && sizeK % 32 == 0, kBadShape,
            "{} is {}, which gives rows of {} weights; need a positive multiple of 32", source.name,
            source.tensor->shape, sizeK);
    Dims stored(shape.begin(), shape.end());
    for (const auto &[operand, perByte] : {std::pair{packed, 2}, std::pair{scales, 32}}) {
        stored.back() = sizeK / perByte;
        requireTensor(operand, INFINI_DTYPE_U8, stored, source);
    }
    return {Packing::kMxfp4, 4, extentOf("weights in a row", sizeK),
            extentOf("rows of weights", product(shape.first(shape.size() - 1)))};
}

PlanFor<Expansion> planWordExpansion(const Device &device, Packing packing, const Tensor &out, const Tensor &qweight,
                                     const Tensor &scales, const Tensor &zeros) {
    const bool isAwq = packing == Packing::kAwq;
    requireDtype(NAMED(out), kHalves);
    requireTensor(NAMED(out), out.dtype, {kAnyExtent, kAnyExtent}, NAMED(qweight));
    const int sizeK = widthOf(NAMED(out), 0);
    const int columns = widthOf(NAMED(out), 1);
    requireTensor(NAMED(scales), out.dtype, {kAnyExtent, columns}, NAMED(out));
    const int groups = widthOf(NAMED(scales), 0);
    REQUIRE(groups > 0 && (!isAwq || (sizeK % groups == 0 && columns % 8 == 0)), kBadShape,
            "out is {} and scales is {}; need {}", out.shape, scales.shape,
            isAwq ? "equal groups, and whole words of 8 columns" : "1 group or more");
    requireTensor(NAMED(qweight), kI32, isAwq ? Dims{sizeK, columns / 8} : Dims{ceilDiv(sizeK, 8), columns},
                  NAMED(out));
    requireTensor(NAMED(zeros), kI32, {groups, ceilDiv(columns, 8)}, NAMED(scales));
    if (out.empty()) return {};
    return planOn(device, Expansion{out.dtype,
                                    {.packing = packing,
                                     .bits = 4,
                                     .sizeK = sizeK,
                                     .columns = columns,
                                     .groups = groups,
                                     .groupSize = isAwq ? sizeK / groups : sizeK,
                                     .scales = {realTypeOf(out.dtype), columns, 1}}});
}

Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, Problem problem, Planner<Problem> planner) {
    if (y.empty()) return {};
    REQUIRE(!x.empty(), kBadShape, "the input is {}; need rows of 1 element or more", x.shape);
    problem.rows = y.shape[0];
    problem.xType = x.dtype;
    problem.dtype = y.dtype;
    const auto planGemm = [&](const Tensor &output, const Tensor &input) {
        problem.xPitch = input.strides[0];
        problem.yPitch = output.strides[0];
        return planner(device, problem);
    };
    const bool writesDirectly = y.hasDenseRows() && (y.shape[0] == 1 || y.strides[0] > 0);
    if (writesDirectly && x.hasDenseRows()) return planGemm(y, x);

    PlanBuilder<Args> plan(device);
    const Buffer output = plan.stageOutput(plan.argument(plan.args.y, y), writesDirectly);
    const Buffer input = plan.stageInput(plan.argument(plan.args.x, x), x.hasDenseRows());
    const auto bind = [](Args args, void *stagedY, const void *stagedX) {
        args.y = stagedY;
        args.x = stagedX;
        return args;
    };
    plan.add(planGemm(output, input), bind, output, input);
    return plan.finish();
}

} // namespace infini::packed
