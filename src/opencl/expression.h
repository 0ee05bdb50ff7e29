// The engine of MAP and ROWS, and of the primitives that are short lists of their instructions.
#pragma once

#include "loop.h"
#include "plan.h"

namespace infini::opencl {

struct Expression {
    std::vector<infiniopInstruction_t> instructions;
    std::vector<infiniDtype_t> dtypes; // Of the tensors.
    Loop rows;
    Axis row;
};

// If there is no reduction, any axis will do as the row.
Plan planExpression(const Planner &planner, const Expression &expression);

} // namespace infini::opencl
