// For the library's own elementwise operators whose operands differ in dtype or shape, or include numbers.
#pragma once

#include "infiniop/elementwise/map/map.h"

namespace infini::expr {

// An operand by its name in the text: the tensor, or where there is none the number.
struct TensorOrNumber {
    TensorOrNumber(Named operand, double number = 0) : operand(operand), number(number) {}
    TensorOrNumber(const char *name, double number) : TensorOrNumber({name, nullptr}, number) {}

    Named operand;
    double number;
};

// The operands are the output, the input tensors, which broadcast to its shape, and then the numbers.
PlanFor<elementwise::Map> planBuiltin(const Device &device, std::string_view text,
                                      std::initializer_list<TensorOrNumber> operands);

} // namespace infini::expr
