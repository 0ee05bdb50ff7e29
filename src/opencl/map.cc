// COPY, FILL, MAP, ROWS and REDUCE, as expressions.
#include "translate.h"

#include <algorithm>

namespace infini::opencl {
namespace {

using Instructions = std::vector<infiniopInstruction_t>;

infiniopInstruction_t instructionOf(infiniopOpcode_t opcode, infiniDtype_t dtype, int a, int index) {
    return {.opcode = opcode, .type = valueTypeOf(dtype), .a = a, .b = -1, .c = -1, .index = index};
}

Expression expressionOf(const infiniopProblem_t &problem, Instructions instructions) {
    const std::span tensors(problem.tensors, problem.num_tensors);
    Expression expression{std::move(instructions), {}, Loop::over(tensors), {}};
    for (const infiniopPluginTensor_t &tensor : tensors) expression.dtypes.push_back(tensor.dtype);
    return expression;
}

Plan planElementwise(const Planner &planner, Expression expression) {
    Loop &loop = expression.rows;
    loop = loop.collapsed();
    // A CPU's work-item walks along the row, which must be worth its start.
    if (planner.traits.group == 1 && loop.axes.back().extent < 8)
        std::swap(*std::ranges::max_element(loop.axes, {}, &Axis::extent), loop.axes.back());
    expression.row = loop.takeLast();
    return planExpression(planner, expression);
}

// In the order of the output's memory.
Plan planMove(const Planner &planner, const infiniopProblem_t &problem, infiniopOpcode_t source, int index) {
    const infiniDtype_t dtype = problem.tensors[0].dtype;
    Expression expression =
        expressionOf(problem, {instructionOf(source, dtype, -1, index), instructionOf(INFINIOP_OP_STORE, dtype, 0, 0)});
    std::ranges::stable_sort(expression.rows.axes, std::greater(),
                             [](const Axis &axis) { return std::abs(axis.strides[0]); });
    return planElementwise(planner, std::move(expression));
}

// Reduces pieces of each row into the workspace, and then those.
Plan planSplitReduction(const Planner &planner, const Expression &whole, int64_t piece) {
    const int64_t length = whole.row.extent, stride = whole.row.strides[1], pieces = ceilDiv(length, piece);
    const int size = sizeOf(whole.dtypes[0]);
    Expression rest = whole, last = whole;
    int64_t partials = pieces;
    for (size_t i = whole.rows.axes.size(); i-- > 0; partials *= whole.rows.axes[i].extent)
        rest.rows.axes[i].strides[0] = last.rows.axes[i].strides[1] = partials;
    last.row = {pieces, {0, 1}};
    Expression full = rest;
    full.rows.axes.push_back({pieces - 1, {1, piece * stride}});
    full.row.extent = piece;
    rest.row.extent = length - (pieces - 1) * piece;
    return {[=, full = planExpression(planner, full), rest = planExpression(planner, rest),
             last = planExpression(planner, last)](const Run &run) {
                const auto reduce = [&](const Plan &plan, void *y, void *x) {
                    void *const data[] = {y, x};
                    plan.run({data, nullptr, nullptr, run.stream});
                };
                reduce(full, run.workspace, run.data[1]);
                reduce(rest, run.workspace + (pieces - 1) * size,
                       static_cast<char *>(run.data[1]) + (pieces - 1) * piece * stride * size);
                reduce(last, run.data[0], run.workspace);
            },
            static_cast<size_t>(partials * size)};
}

} // namespace

Plan planCopy(const Planner &planner, const infiniopProblem_t &problem) {
    return planMove(planner, problem, INFINIOP_OP_LOAD, 1);
}

Plan planFill(const Planner &planner, const infiniopProblem_t &problem) {
    return planMove(planner, problem, INFINIOP_OP_SCALAR, 0);
}

Plan planMap(const Planner &planner, const infiniopProblem_t &problem) {
    return planElementwise(
        planner, expressionOf(problem, {problem.instructions, problem.instructions + problem.num_instructions}));
}

Plan planRows(const Planner &planner, const infiniopProblem_t &problem) {
    Expression expression =
        expressionOf(problem, {problem.instructions, problem.instructions + problem.num_instructions});
    expression.row = expression.rows.takeLast();
    return planExpression(planner, expression);
}

Plan planReduce(const Planner &planner, const infiniopProblem_t &problem) {
    const infiniopPluginTensor_t &x = problem.tensors[1];
    const infiniopOpcode_t opcode = problem.combine == INFINIOP_COMBINE_SUM ? INFINIOP_OP_ROW_SUM : INFINIOP_OP_ROW_MAX;
    Expression expression =
        expressionOf(problem, {instructionOf(INFINIOP_OP_LOAD, x.dtype, -1, 1), instructionOf(opcode, x.dtype, 0, 0),
                               instructionOf(INFINIOP_OP_STORE, x.dtype, 1, 0)});
    expression.row = {x.shape[x.rank - 1], {0, expression.rows.takeLast().strides[1]}};
    // By its length alone, so that a row's sum does not depend on how many there are.
    constexpr int64_t kPiece = 1 << 14;
    return expression.row.extent > 4 * kPiece ? planSplitReduction(planner, expression, kPiece)
                                              : planExpression(planner, expression);
}

} // namespace infini::opencl
