// Formulas as instructions of <infiniop/plugin.h>. Each is called on values that record what is done with them.
#pragma once

#include "infiniop/elementwise/expr/problem.h"

#include <infiniop/plugin.h>

#include <map>

namespace infini::expr {

inline constexpr size_t kMostTracedScalars = 64;

// Instructions, of which equal ones are kept once. A value is the number of its instruction.
class Trace {
public:
    int emit(infiniopOpcode_t opcode, Dtype type, int a = -1, int b = -1, int c = -1);
    // For operands that allow INFINIOP_HINT_QUICK.
    int emitQuick(infiniopOpcode_t opcode, Dtype type, int a, int b = -1);
    int emitIndexed(infiniopOpcode_t opcode, Dtype type, int index, int a = -1);
    int constant(Dtype type, infiniopValue_t value);
    Dtype typeOf(int value) const { return instructions_[value].type; }

    // A formula's parameters are known only in a run, so every number that such a formula makes is a further scalar.
    int apply(const elementwise::FormulaInfo &formula, Dtype type, std::span<const int> inputs);
    // Those scalars' values, from `scalars` on. Returns their end.
    static infiniopValue_t *scalarsOf(const elementwise::FormulaInfo &formula, Dtype type, const double *parameters,
                                      infiniopValue_t *scalars);

    // Without those that no STORE needs.
    std::vector<infiniopInstruction_t> finish() const;

    int scalars = 0;
    bool hasHalfResults = false; // Whether all are F16 or BF16.

private:
    int add(const infiniopInstruction_t &instruction);

    std::vector<infiniopInstruction_t> instructions_;
    std::map<std::array<int64_t, 7>, int> known_;
};

} // namespace infini::expr
