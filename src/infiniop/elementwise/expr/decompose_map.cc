// A formula is an expression of one call.
#include "infiniop/elementwise/expr/expr.h"
#include "infiniop/elementwise/formulas/catalogue.h"
#include "infiniop/elementwise/map/map.h"

#include <bit>

namespace infini::elementwise {
namespace {

// Expressions have no U64, whose only formula is the right shift. It is the signed one without the copies of the sign.
Expr shiftedWithoutSign(const Expr &x, const Expr &count) {
    return where(count >= 0 && count < 64, (x >> count) & (((Expr(INT64_MIN) >> count) << 1) ^ -1), 0);
}

void decompose(BuilderFor<Map> &plan, const Map &map) {
    const FormulaInfo &formula = *findFormula(map.formula);
    const Dtype dtype = map.dtype == INFINI_DTYPE_U64 ? kI64 : map.dtype;
    const Buffer y = plan.argument(plan.args.output, tensorOf(dtype, map.loop, 0));
    std::vector<Expr> operands;
    for (int i = 1; i < map.loop.operands(); ++i)
        operands.emplace_back(plan.argument(plan.args.inputs[i - 1], tensorOf(dtype, map.loop, i)));
    if (dtype != map.dtype) return assign(y, shiftedWithoutSign(operands[0], operands[1]));

    const auto numbers = std::bit_cast<std::array<float, sizeof(Parameters) / sizeof(float)>>(map.parameters);
    for (int i = 0; std::ssize(operands) < formula.inputs; ++i) operands.emplace_back(numbers.at(i));
    const auto parameters = std::bit_cast<std::array<double, sizeof(Parameters) / sizeof(double)>>(map.parameters);
    operands.insert(operands.end(), parameters.begin(), parameters.begin() + formula.parameters);
    assign(y, apply(map.formula, operands));
}

} // namespace
} // namespace infini::elementwise

DECOMPOSITION(elementwise, Map)
