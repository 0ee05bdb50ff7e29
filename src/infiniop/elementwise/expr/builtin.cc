#include "infiniop/elementwise/expr/builtin.h"

#include "infiniop/elementwise/expr/problem.h"

namespace infini::expr {

PlanFor<elementwise::Map> planBuiltin(const Device &device, std::string_view text,
                                      std::initializer_list<TensorOrNumber> operands) {
    Operands named{.outputs = 1};
    Args numbers{};
    for (const auto &[operand, number] : operands) {
        if (operand.tensor == nullptr) {
            numbers.scalars[named.scalarNames.size()] = number;
            named.scalarNames.emplace_back(operand.name);
        } else {
            named.tensors.push_back(operand.tensor);
            named.tensorNames.emplace_back(operand.name);
        }
    }
    const PlanFor<Problem> expression = plan(device, text, named, commonShape(named));
    return {expression.workspace, [=](const elementwise::Map::Args &pointers, Context context) {
                Args args = numbers;
                args.data[0] = pointers.output;
                for (int i = 0; i < elementwise::kMaxInputs; ++i)
                    args.data[1 + i] = const_cast<void *>(pointers.inputs[i]);
                expression.run(args, context);
            }};
}

} // namespace infini::expr
