// The engine for expressions that users write. parser.h makes a tree of the text, lower.h gives every value a type, and
// a back end evaluates the resulting steps with the elementwise engine's formulas.
#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/loop.h"
#include "infiniop/elementwise/expr/args-device.h"
#include "infiniop/elementwise/formulas/catalogue.h"

#include <bitset>

namespace infini::expr {

inline constexpr size_t kMaxCharacters = 4096;

struct Operands {
    std::vector<std::string> tensorNames, scalarNames;
    std::vector<const Tensor *> tensors; // The outputs, then the inputs.
    int outputs = 0;
    std::bitset<kMaxScalars> integerScalars = {};
    std::bitset<kMaxTensors> iotas = {}; // Inputs of I64 that have no memory: each element is its own offset.
};

// How far a value is the same.
enum class Scope : uint8_t { kEverywhere, kRow, kElement };

// One value, computed from earlier ones.
struct Step {
    // kWidth is the length of a row: a constant of the plan, but not of its kernel.
    enum Kind : uint8_t { kLoad, kScalar, kConstant, kWidth, kConvert, kApply, kReduce };

    Kind kind;
    Dtype dtype; // F32, F64 or I64 wherever there is arithmetic.
    std::vector<int> inputs = {};
    int index = 0;                                     // Of the tensor, the scalar, or a formula's first parameter.
    uint64_t bits = 0;                                 // Of a constant or the width.
    const elementwise::FormulaInfo *formula = nullptr; // That is applied, or that a row is reduced with.
    Scope scope = Scope::kEverywhere;
    int pass = 0;        // The first pass over a row in which the value is known.
    bool isIota = false; // Of a load.
};

struct Problem {
    using Args = expr::Args;

    // Which steps the pass over a row needs: those for its reductions, or in the last pass for the outputs.
    std::vector<bool> stepsOfPass(int pass) const;

    std::vector<Step> steps;
    std::vector<int> results; // The step of each output, of that output's dtype.
    std::vector<bool> perRow; // Whether the output has one element for each row.
    int lastPass = 0;         // 0 without reductions.
    Loop rows;
    Loop::Dim row; // With reductions the last axis, which may be empty; otherwise the densest one.
};

// Without reductions, which is the primitive; and with them.
struct Pointwise : Problem {};
struct RowWise : Problem {};

// The shape that all operands broadcast to.
Dims commonShape(const Operands &operands);

PlanFor<Problem> plan(const Device &device, std::string_view text, const Operands &operands, const Dims &shape);
PlanFor<Problem> plan(const Device &device, const struct Tree &tree, const Operands &operands, const Dims &shape);

} // namespace infini::expr
