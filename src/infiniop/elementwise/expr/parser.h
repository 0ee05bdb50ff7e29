#pragma once

#include "infiniop/elementwise/expr/problem.h"

namespace infini {
class Expr;
} // namespace infini

namespace infini::expr {

// A part of an expression. Operators become calls, and a name stands for the node that it was given.
struct Node {
    enum Kind : uint8_t { kTensor, kScalar, kInteger, kReal, kCall, kCompare, kTruth, kCast, kSum, kMean, kMax, kMin };

    bool reduces() const { return kind >= kSum; }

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
// The same, but the text may read an output before it assigns it.
Tree parseUpdate(std::string_view text, const Operands &operands);

// The first output of a tree without scalars, with these in the place of its tensors.
Expr substitute(const Tree &tree, std::span<const Expr> tensors);

} // namespace infini::expr
