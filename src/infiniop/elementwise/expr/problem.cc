#include "infiniop/elementwise/expr/problem.h"

#include "infiniop/core/validate.h"
#include "infiniop/devices/primitives_only.h"
#include "infiniop/elementwise/expr/dtypes.h"
#include "infiniop/elementwise/expr/lower.h"

namespace infini::expr {
namespace {

constexpr DtypeSet kSupported = kFloats | kExactTypes | DtypeSet{INFINI_DTYPE_BYTE};

const Forwarded<Pointwise> kPointwise;

// Without reductions a row may be any dimension, so the strides say what is the same along it.
void scopeByStrides(Problem &problem) {
    for (Step &step : problem.steps) {
        step.scope = step.kind != Step::kLoad ? Scope::kEverywhere
                                              : (problem.row.strides[step.index] == 0 ? Scope::kRow : Scope::kElement);
        for (const int input : step.inputs) step.scope = std::max(step.scope, problem.steps[input].scope);
    }
}

void checkOutputShapes(Problem &problem, const Operands &operands, const Dims &shape) {
    Dims reduced = shape;
    if (!reduced.empty()) reduced.back() = 1;
    for (int i = 0; i < operands.outputs; ++i) {
        const Dims &given = operands.tensors[i]->shape;
        const bool mayBeReduced = problem.lastPass > 0 && problem.steps[problem.results[i]].scope != Scope::kElement;
        REQUIRE(given == shape || (mayBeReduced && given == reduced), kBadShape,
                "{} is {}, but the operands broadcast to {}", operands.tensorNames[i], given, shape);
        problem.perRow.push_back(given != shape);
    }
}

} // namespace

std::vector<bool> Problem::stepsOfPass(int pass) const {
    std::vector<bool> needed(steps.size());
    for (const int result : results) needed[result] = pass == lastPass;
    for (size_t i = steps.size(); i-- > 0;) {
        const bool reduces = steps[i].kind == Step::kReduce;
        if (reduces ? steps[i].pass != pass + 1 : !needed[i]) continue;
        for (const int input : steps[i].inputs) needed[input] = true;
    }
    return needed;
}

Dims commonShape(const Operands &operands) {
    Dims shape;
    for (size_t i = 0; i < operands.tensors.size(); ++i) {
        const Dims &own = operands.tensors[i]->shape;
        const std::optional<Dims> merged = broadcastShapes(shape, own);
        if (!merged) fail(kBadShape, "{} is {}, which does not broadcast with {}", operands.tensorNames[i], own, shape);
        shape = *merged;
    }
    return shape;
}

PlanFor<Problem> plan(const Device &device, std::string_view text, const Operands &operands, const Dims &shape) {
    REQUIRE(text.size() <= kMaxCharacters, kBadParam, "the text is longer than {} characters", kMaxCharacters);
    return plan(device, parse(text, operands), operands, shape);
}

PlanFor<Problem> plan(const Device &device, const Tree &tree, const Operands &operands, const Dims &shape) {
    for (size_t i = 0; i < operands.tensors.size(); ++i)
        requireDtype({operands.tensorNames[i].c_str(), operands.tensors[i]}, kSupported);
    Problem problem = lower(tree, operands, shape.empty() ? 1 : shape.back());
    checkOutputShapes(problem, operands, shape);
    if (std::all_of(operands.tensors.begin(), operands.tensors.begin() + operands.outputs, std::mem_fn(&Tensor::empty)))
        return {};

    std::vector<Dims> strides;
    for (const Tensor *tensor : operands.tensors) {
        strides.emplace_back(shape.size() - tensor->shape.size());
        strides.back().insert(strides.back().end(), tensor->strides.begin(), tensor->strides.end());
    }
    const std::vector<DimsView> views(strides.begin(), strides.end());
    if (problem.lastPass == 0) {
        problem.rows = Loop(shape, views);
        problem.row = problem.rows.take(0);
        scopeByStrides(problem);
    } else {
        problem.rows = Loop(DimsView(shape).first(shape.size() - 1), views);
        problem.row.extent = shape.back();
        for (size_t i = 0; i < strides.size(); ++i) problem.row.strides[i] = strides[i].back();
    }
    return problem.lastPass == 0 ? planOn(device, Pointwise{std::move(problem)})
                                 : planOn(device, RowWise{std::move(problem)});
}

} // namespace infini::expr
