// Orders an expression's instructions into passes over a row.
#pragma once

#include "expression.h"

namespace infini::opencl {

// A reduction takes three statements; any other instruction one.
enum class Stage : uint8_t { kWhole, kBegin, kAccumulate, kFinish };

struct Statement {
    int instruction;
    Stage stage = Stage::kWhole;
};

struct Segment {
    // kernels/interpreter.cl knows these numbers.
    enum Extent : uint8_t { kOnce, kEachVector, kFirstElement };

    Extent extent;
    std::vector<Statement> statements;
};

constexpr bool isReduction(infiniopOpcode_t opcode) { return opcode >= INFINIOP_OP_ROW_SUM; }

// What is the same along a row is computed once. The rest is computed again in each pass that needs it.
std::vector<Segment> schedule(const Expression &expression);

} // namespace infini::opencl
