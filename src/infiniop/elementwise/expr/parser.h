#pragma once

#include "infiniop/elementwise/expr/problem.h"

namespace infini::expr {

// A part of an expression. Operators become calls, and a name stands for the node that it was given.
struct Node {
    enum Kind : uint8_t { kTensor, kScalar, kInteger, kReal, kCall, kCompare, kTruth, kCast, kSum, kMean, kMax };

    Kind kind;
    std::vector<int> inputs = {}; // Earlier nodes.
    int64_t integer = 0;          // A literal, or the index of a tensor, a scalar or a call's first parameter.
    double real = 0;
    const elementwise::FormulaInfo *formula = nullptr;
    Dtype dtype = INFINI_DTYPE_INVALID; // Of a cast.
};

struct Tree {
    std::vector<Node> nodes;
    std::vector<int> outputs;
};

// An error gives the line and the column.
Tree parse(std::string_view text, const Operands &operands);

} // namespace infini::expr
