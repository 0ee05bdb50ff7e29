#include "infiniop/composite/linalg/power.h"

#include "infiniop/elementwise/copy/staged.h"
#include "infiniop/elementwise/expr/builtin.h"
#include "infiniop/gemm/dense/contract.h"
#include "infiniop/gemm/dense/mixed.h"

#include <bit>

namespace infini::gemm {
namespace {

Plan<PowerArgs> planIdentity(const Device &device, const Tensor &y) {
    const Tensor diagonal{y.dtype, {y.shape[0]}, {y.strides[0] + y.strides[1]}};
    const auto clear = copy::planFill(device, y);
    const auto setOnes = expr::planBuiltin(device, "diagonal = one", {NAMED(diagonal), {"one", 1}});
    return {setOnes.workspace, [=](const PowerArgs &args, Context context) {
                clear.run({args.y, 0}, context);
                setOnes.run({args.y}, context);
            }};
}

using Multiplication = PlanFor<MixedProduct>;

Multiplication planUniform(const Device &device, const Tensor &c, const Tensor &a, const Tensor &b) {
    const Plan<ContractionArgs> product = planContraction(device, {{c}, {a}, {b}});
    return {product.workspace, [product](const MixedProduct::Args &args, Context context) {
                product.run({args.c, args.a, args.b}, context);
            }};
}

Multiplication planMixed(const Device &device, const Tensor &c, const Tensor &a, const Tensor &b) {
    return planOn(device, MixedProduct{c.shape[0], c.dtype, a.dtype, b.dtype});
}

// From the exponent's highest bit down, each bit squares the power so far, and a set one then multiplies it by x.
Plan<PowerArgs> planSquarings(const Device &device, const Tensor &y, const Tensor &x, unsigned exponent,
                              decltype(planUniform) planProduct) {
    std::vector<bool> squares;
    for (unsigned bit = std::bit_floor(exponent) / 2; bit != 0; bit /= 2) {
        squares.push_back(true);
        if ((exponent & bit) != 0) squares.push_back(false);
    }
    struct Step {
        Multiplication multiply;
        bool squares;
        size_t offset; // Of its result in the workspace, unless it is the last. Two buffers take turns.
    };
    const Tensor dense = Tensor::dense(computeTypeOf(x.dtype), x.shape);
    std::vector<Step> steps;
    WorkspaceLayout layout;
    size_t scratchBytes = 0;
    for (size_t i = 0; i < squares.size(); ++i) {
        const bool isLast = i + 1 == squares.size();
        const Tensor &power = i == 0 ? x : dense;
        steps.push_back({planProduct(device, isLast ? y : dense, power, squares[i] ? power : x), squares[i],
                         i >= 2 ? steps[i - 2].offset : layout.reserve(isLast ? 0 : dense.denseBytes())});
        scratchBytes = std::max(scratchBytes, steps.back().multiply.workspace);
    }
    const size_t scratch = layout.reserve(static_cast<int64_t>(scratchBytes));
    return {layout.size(), [=](const PowerArgs &args, Context context) {
                const void *power = args.x;
                for (const Step &step : steps) {
                    void *result = &step == &steps.back() ? args.y : context.from(step.offset).workspace;
                    step.multiply.run({result, power, step.squares ? power : args.x}, context.from(scratch));
                    power = result;
                }
            }};
}

Plan<PowerArgs> planHalves(const Device &device, const Tensor &y, const Tensor &x, unsigned exponent) {
    const Tensor dense = Tensor::dense(x.dtype, x.shape);
    WorkspaceLayout layout;
    const copy::StagedOutput output(device, y, y == dense, layout);
    const copy::StagedInput input(device, x, x == dense, layout);
    const auto raise = planSquarings(device, dense, dense, exponent, planMixed);
    const size_t scratch = layout.reserve(static_cast<int64_t>(raise.workspace));
    return {layout.size(), [=](const PowerArgs &args, Context context) {
                raise.run({output.target(args.y, context), input.prepare(args.x, context)}, context.from(scratch));
                output.deliver(args.y, context);
            }};
}

Plan<PowerArgs> planWidened(const Device &device, const Tensor &y, const Tensor &x, unsigned exponent) {
    const Tensor wide = Tensor::dense(kF32, x.shape);
    const auto widen = expr::planBuiltin(device, "wide = x", {NAMED(wide), NAMED(x)});
    const auto raise = planSquarings(device, wide, wide, exponent, planUniform);
    const auto narrow = expr::planBuiltin(device, "y = wide", {NAMED(y), NAMED(wide)});
    WorkspaceLayout layout;
    layout.reserve(wide.denseBytes());
    const size_t powerOffset = layout.reserve(wide.denseBytes());
    const size_t scratch =
        layout.reserve(static_cast<int64_t>(std::max({widen.workspace, raise.workspace, narrow.workspace})));
    return {layout.size(), [=](const PowerArgs &args, Context context) {
                void *power = context.from(powerOffset).workspace;
                widen.run({context.workspace, {args.x}}, context.from(scratch));
                raise.run({power, context.workspace}, context.from(scratch));
                narrow.run({args.y, {power}}, context.from(scratch));
            }};
}

} // namespace

Plan<PowerArgs> planPower(const Device &device, const Tensor &y, const Tensor &x, unsigned exponent) {
    if (y.empty()) return {};
    if (exponent == 0) return planIdentity(device, y);
    if (exponent == 1) {
        return {.run = [copy = copy::planCopy(device, y, x)](const PowerArgs &args, Context context) {
            copy.run({args.y, args.x}, context);
        }};
    }
    if (!isHalf(x.dtype) || exponent == 2) return planSquarings(device, y, x, exponent, planUniform);
    // The exponent multiplies the bias of mixed products, which up to here stays below the result's rounding.
    constexpr unsigned kHighestMixed = 64;
    return exponent <= kHighestMixed ? planHalves(device, y, x, exponent) : planWidened(device, y, x, exponent);
}

} // namespace infini::gemm
