#include "infiniop/gemm/scaled/scaled.h"

#include "infiniop/core/options.h"
#include "infiniop/gemm/quantize/activations.h"

namespace infini::scaled {
namespace {

static_assert(kScaleBlock == quantize::kGroup);

void requireF8For(Named scales, Named codes) {
    REQUIRE(scales.tensor == nullptr || codes.tensor->dtype == INFINI_DTYPE_F8, kBadDtype,
            "{} is given, but {} is {}; need F8", scales.name, codes.name, codes.tensor->dtype);
}

void requireWeightScales(const NamedStack &stack, const StackShape &shape) {
    requireF8For(stack.scales, stack.weights);
    if (stack.scales.tensor == nullptr) return;
    requireDtype(stack.scales, {kF32});
    Dims grid = stack.scales.tensor->shape;
    if (!stack.isStacked) grid.insert(grid.begin(), 1);
    const size_t rank = grid.size();
    grid.resize(3, 1);
    const int64_t down = ceilDiv(shape.columns, kScaleBlock);
    const int64_t across = ceilDiv(shape.sizeK, kScaleBlock);
    const bool fitsColumns = grid[1] == 1 || grid[1] == shape.columns || (rank == 3 && grid[1] == down);
    REQUIRE(rank >= 1 && rank <= 3 && grid[0] == shape.groups && fitsColumns && (grid[2] == 1 || grid[2] == across),
            kBadShape, "{} is {}, but {} is {}; need {}1 element, [{}, 1] or [{}, {}]", stack.scales.name,
            stack.scales.tensor->shape, stack.weights.name, stack.weights.tensor->shape,
            stack.isStacked ? "for each matrix " : "", shape.columns, down, across);
}

StackShape shapeOfPacked(const NamedStack &stack, Named x) {
    const linear::Layout layout = linear::imported(*stack.layout);
    requireDtype(x, kFloatsUpTo32);
    requireDtype(stack.weights, {INFINI_DTYPE_U8});
    const int rank = stack.isStacked ? 2 : 1;
    requireRank(stack.weights, rank, rank);
    const int64_t bytes = layout.bytes();
    REQUIRE(stack.weights.tensor->shape.back() == bytes, kBadShape, "{} is {}, but its layout has {} bytes",
            stack.weights.name, stack.weights.tensor->shape, bytes);
    requireDense({stack.weights});
    return {stack.weights.name, stack.isStacked ? widthOf(stack.weights, 0) : 1, layout.columns, layout.sizeK, layout};
}

StackShape shapeOfPlain(const NamedStack &stack, Named x) {
    requireDtype(x, kFloatsUpTo32 | DtypeSet{INFINI_DTYPE_F8});
    requireDtype(stack.weights, {x.tensor->dtype, INFINI_DTYPE_F8});
    const int rank = stack.isStacked ? 3 : 2;
    requireRank(stack.weights, rank, rank);
    return {stack.weights.name, stack.isStacked ? widthOf(stack.weights, 0) : 1, widthOf(stack.weights, rank - 2),
            widthOf(stack.weights, rank - 1), std::nullopt};
}

std::optional<Tensor> layoutIfPresent(const Buffer &buffer) {
    return buffer.plan != nullptr ? std::optional<Tensor>(buffer) : std::nullopt;
}

} // namespace

StackShape validateStack(const NamedStack &stack, Named x) {
    if (stack.isMxfp4) {
        const Dims &bytes = stack.weights.tensor->shape;
        return {stack.weights.name, bytes[0], bytes[1], 2 * bytes[2], std::nullopt};
    }
    const StackShape shape = stack.layout != nullptr ? shapeOfPacked(stack, x) : shapeOfPlain(stack, x);
    REQUIRE(shape.groups > 0 && shape.sizeK > 0, kBadShape, "{} is {}; need 1 matrix or more, of 1 input or more",
            shape.name, stack.weights.tensor->shape);
    requireWeightScales(stack, shape);
    requireDtype(stack.bias, kFloatsUpTo32);
    requireShape(stack.bias, stack.isStacked ? Dims{shape.groups, shape.columns} : Dims{shape.columns}, stack.weights);
    return shape;
}

void requireOperands(Named y, Named x, Named xScales, const StackShape &stack, const Activation &activation) {
    requireRank(x, 2, 2);
    const int64_t rows = widthOf(x, 0, 1 << 29);
    REQUIRE(x.tensor->shape[1] == stack.sizeK, kBadShape, "{} is {}, but {} has {} inputs", x.name, x.tensor->shape,
            stack.name, stack.sizeK);
    REQUIRE(stack.columns % activation.projections() == 0, kBadShape, "{} has {} outputs; a gate needs pairs",
            stack.name, stack.columns);
    const int64_t columns = stack.columns / activation.projections();
    REQUIRE(y.tensor->shape == Dims({rows, columns}), kBadShape, "{} is {}, but {} is {} and {} has {} outputs", y.name,
            y.tensor->shape, x.name, x.tensor->shape, stack.name, columns);
    requireF8For(xScales, x);
    if (xScales.tensor != nullptr) quantize::granularityOf(xScales, x);
}

void requireResult(Named y, Named residual, Named yScale) {
    requireDtype(y, residual.tensor != nullptr ? kFloatsUpTo32 : kFloatsUpTo32 | DtypeSet{INFINI_DTYPE_F8});
    if (residual.tensor != nullptr) requireAlike(y, {residual});
    requireF8For(yScale, y);
    requireDtype(yScale, {kF32});
    REQUIRE(yScale.tensor == nullptr || yScale.tensor->elements() == 1, kBadShape, "{} is {}; need 1 element",
            yScale.name, yScale.tensor->shape);
}

Activation activationOf(int kind, int interleaved, float alpha, float limit) {
    for (const auto &[name, value] : {std::pair{"alpha", alpha}, {"limit", limit}})
        REQUIRE(value == 0 || (kind == Activation::kClampedSwiglu && value > 0), kBadParam,
                "{} is {}; need 0, or for CLAMPED_SWIGLU a positive number", name, value);
    const Activation activation{static_cast<Activation::Kind>(kind), readFlag("interleaved", interleaved),
                                alpha != 0 ? alpha : 1.702F, limit != 0 ? limit : 7};
    REQUIRE(activation.isGated() || !activation.isInterleaved, kBadParam, "interleaved is 1, but there is no gate");
    return activation;
}

Activation activationOf(const infiniopScaledGemmOptions_t &options) {
    REQUIRE(options.activation >= 0 && options.activation <= INFINIOP_GEMM_ACTIVATION_CLAMPED_SWIGLU, kBadParam,
            "activation is {}; need an infiniopGemmActivation_t", options.activation);
    return activationOf(options.activation, options.interleaved, options.alpha, options.limit);
}

void addGemm(const Operands &operands, const StackShape &stack) {
    if (operands.y.empty()) return;
    Builder &plan = *operands.y.plan;
    const auto withDenseRows = [&](const Buffer &input) { return plan.stageInput(input, input.hasDenseRows()); };
    const Buffer y = plan.stageOutput(operands.y, operands.y.hasDenseRows());
    const Buffer x = withDenseRows(operands.x);
    const Buffer weights = withDenseRows(operands.weights);
    const Buffer offsets = operands.offsets.plan != nullptr ? withDenseRows(operands.offsets) : Buffer{};
    const Buffer residual = operands.residual.plan != nullptr ? withDenseRows(operands.residual) : Buffer{};

    Problem problem{.y = y,
                    .x = x,
                    .weights = weights,
                    .xScales = layoutIfPresent(operands.xScales),
                    .weightScales = layoutIfPresent(operands.weightScales),
                    .bias = layoutIfPresent(operands.bias),
                    .packed = stack.packed,
                    .rows = operands.rows,
                    .fanOut = y.shape[0] / x.shape[0],
                    .offsets = indexRange(plan.device, "offsets", 0, y.shape[0]),
                    .skipsMostRows = operands.skipsMostRows,
                    .activation = operands.activation,
                    .residual = layoutIfPresent(residual),
                    .hasYScale = operands.yScale.plan != nullptr};
    if (problem.xScales) problem.xScales = quantize::gridOf(*problem.xScales);
    if (problem.weightScales) {
        problem.weightScales->shape.resize(3, 1);
        problem.weightScales->strides.resize(3, 0);
    }
    PlanFor<Problem> gemm = operands.normWeight.plan != nullptr
                                ? planOn(plan.device, NormedProblem{problem, operands.normWeight, operands.epsilon})
                                : planOn(plan.device, problem);
    if (stack.packed) {
        gemm.run = [run = std::move(gemm.run), name = stack.name](const Args &args, Context context) {
            requireAligned(name, args.weights, sizeof(int32_t));
            run(args, context);
        };
    }
    plan.add(std::move(gemm), y, x, operands.xScales, weights, operands.weightScales, operands.bias, offsets,
             operands.order, residual, operands.yScale, operands.normWeight);
}

} // namespace infini::scaled
