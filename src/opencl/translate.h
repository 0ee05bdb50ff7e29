// The OpenCL C of each instruction, for generated kernels and for the cases of the interpreter alike.
#pragma once

#include "schedule.h"

#include <compare>

namespace infini::opencl {

// All that the text of a statement depends on, but for its names.
struct Operation {
    static Operation of(const Expression &expression, Statement statement);
    // Every one that an instruction without a hint can be, sorted.
    static std::vector<Operation> all(bool hasF64);

    // If it has any, its F64 arithmetic can be emulated.
    bool runsWithoutF64() const;
    auto operator<=>(const Operation &) const = default;

    infiniopOpcode_t opcode;
    infiniDtype_t type;
    infiniDtype_t source; // The dtype of its tensor, or else the type of its last operand.
    Stage stage = Stage::kWhole;
    bool isQuick = false;
};

// What the statement calls the things that it uses.
struct Names {
    std::string result, a, b, c;
    std::string error;                // Of a sum.
    std::string word;                 // The bits of a constant or a scalar.
    std::string data, offset, stride; // Of a tensor.
    std::string held = {};            // The array of its vectors, if the work-item holds them.
};

// Of a value's lanes: float, F64, long, or int for a condition.
const char *laneTypeOf(infiniDtype_t type);
// Of an element in memory. The prelude moves integers as unsigned ones.
std::string storedTypeOf(infiniDtype_t dtype);
// The type that LOAD gives.
infiniDtype_t valueTypeOf(infiniDtype_t dtype);
// The bits of a constant or a scalar, as Names::word.
int64_t wordOf(infiniDtype_t type, infiniopValue_t value);

// It may also use `at` and `count`, which give the vector's place in its row, and `scratch` and `team`.
std::string translate(const Operation &operation, const Names &names, bool hasF64);

} // namespace infini::opencl
