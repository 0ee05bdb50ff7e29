#include "infiniop/composite/linalg/power.h"

#include "infiniop/elementwise/expr/expr.h"
#include "infiniop/gemm/dense/contract.h"

#include <bit>

namespace infini::gemm {
namespace {

void addUniformGemm(const Buffer &c, const Buffer &a, const Buffer &b) {
    c.plan->add(planContraction(c.plan->device, {{c}, {a}, {b}}), c, a, b);
}

void addMixedGemm(const Buffer &c, const Buffer &a, const Buffer &b) {
    c.plan->add(planMixed(c.plan->device, c.shape[0], {c.dtype, a.dtype, b.dtype}), c, a, b);
}

// From the exponent's highest bit down, each bit squares the power so far, and a set one then multiplies it by x.
void addSquarings(const Buffer &y, const Buffer &x, unsigned exponent, decltype(addUniformGemm) addGemm) {
    Buffer power = x;
    const auto multiplyBy = [&](const Buffer &factor, bool isLast) {
        Buffer result = isLast ? y : y.plan->temporary(computeTypeOf(x.dtype), x.shape);
        addGemm(result, power, factor);
        power = std::move(result);
    };
    for (unsigned bit = std::bit_floor(exponent) / 2; bit != 0; bit /= 2) {
        const bool isSet = (exponent & bit) != 0;
        multiplyBy(power, bit == 1 && !isSet);
        if (isSet) multiplyBy(x, bit == 1);
    }
}

} // namespace

Plan<PowerArgs> planPower(const Device &device, const Tensor &output, const Tensor &input, unsigned exponent) {
    if (output.empty()) return {};
    // The exponent multiplies the bias of mixed GEMMs, which up to here stays below the result's rounding.
    constexpr unsigned kHighestMixed = 64;
    PlanBuilder<PowerArgs> plan(device);
    const Buffer y = plan.argument(plan.args.y, output);
    const Buffer x = plan.argument(plan.args.x, input);
    if (exponent == 0) {
        plan.fill(y);
        assign(y.with({y.dtype, {y.shape[0]}, {y.strides[0] + y.strides[1]}}), 1);
    } else if (exponent == 1) {
        plan.copy(y, x);
    } else if (!isHalf(x.dtype) || exponent == 2) {
        addSquarings(y, x, exponent, addUniformGemm);
    } else if (exponent <= kHighestMixed) {
        addSquarings(plan.stageOutput(y, y.isDense()), plan.stageInput(x, x.isDense()), exponent, addMixedGemm);
    } else {
        const Buffer power = plan.temporary(kF32, y.shape);
        addSquarings(power, evaluate(x, kF32), exponent, addUniformGemm);
        assign(y, power);
    }
    return plan.finish();
}

} // namespace infini::gemm
