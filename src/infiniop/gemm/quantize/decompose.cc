// Follows Scaling step by step, so that the codes are those of the tuned kernels.
#include "infiniop/elementwise/expr/expr.h"
#include "infiniop/gemm/quantize/quantize.h"

#include <limits>

namespace infini::quantize {
namespace {

// Rounds with ties away from zero: the conversion truncates, and makes 0 of NaN.
void assignCodes(const Buffer &codes, const Expr &scaled, const Expr &least) {
    constexpr double kNearlyHalf = 0.49999997F;
    const Expr clamped = clamp(scaled, least, 127);
    assign(codes, clamped + where(clamped < 0, -kNearlyHalf, kNearlyHalf));
}

void addTensorEncoding(PlanBuilder<Args> &plan, const Buffer &codes, const Buffer &values, const Buffer &scale) {
    plan.when([](const Args &args) { return args.largest != nullptr; },
              [&] {
                  const Buffer largest = plan.argument(plan.args.largest, kF32, {});
                  const Expr step = where(equal(largest, 0), 1, largest / 127);
                  assign(scale, where(step * 127.5 < largest, step + 0x1p-149, step));
              });
    const Buffer boost = evaluate(where(math::abs(scale) < 0x1p-126, Scaling::kBoost, 1), kF32);
    const Buffer factor = evaluate(1 / (scale * boost), kF32);
    assignCodes(codes, values * boost * factor, -127);
}

void addRowEncoding(PlanBuilder<Args> &plan, const Buffer &codes, const Buffer &values, const Buffer &scales) {
    const auto hasZeros = [](const Args &args) { return args.zeros != nullptr; };
    const auto larger = [](const Expr &a, const Expr &b) { return where(a > b, a, b); };
    const auto greatestOf = [&](const Expr &x) {
        return evaluate(rowMax(larger(x, -std::numeric_limits<double>::infinity())), kF32);
    };
    const Expr hasZero = plan.scalar(hasZeros);
    const Buffer greatest = greatestOf(values);
    const Buffer minusLeast = greatestOf(-values);
    const Expr magnitude = larger(minusLeast, greatest);
    const Expr range = larger((greatest * 0.5 + minusLeast * 0.5) / 127.5, magnitude * 0x1p-100);
    assign(scales, larger(where(hasZero, range, magnitude / 127), 1e-8));
    const Buffer factors = evaluate(1 / scales, kF32);
    const Buffer zeros = evaluate(where(hasZero, minusLeast * factors - 128, 0), kF32);
    plan.when(hasZeros, [&] { assign(plan.argument(plan.args.zeros, scales), zeros); });
    assignCodes(codes, apply("fma", {values, factors, zeros}), where(hasZero, -128, -127));
}

void decompose(BuilderFor<Problem> &plan, const Problem &p) {
    const Loop::Dim row{p.width, {1, 1}};
    const Buffer codes = plan.argument(plan.args.codes, tensorOf(INFINI_DTYPE_I8, p.rows, 0, {row}));
    const Buffer values = plan.argument(plan.args.values, tensorOf(p.dtype, p.rows, 1, {row}));
    const Buffer scale = plan.argument(plan.args.scales, kF32, {});
    switch (p.job) {
    case Job::kEncodeTensor: return addTensorEncoding(plan, codes, values, scale);
    case Job::kDecodeTensor: return assign(values, codes * scale);
    case Job::kEncodeRows:
        return addRowEncoding(plan, codes, values, scale.with(tensorOf(kF32, p.rows, 2, {Loop::Dim{}})));
    }
}

} // namespace
} // namespace infini::quantize

DECOMPOSITION(quantize, Problem)
