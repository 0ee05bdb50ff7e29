#include "infiniop/core/operator.h"
#include "infiniop/elementwise/expr/problem.h"

#include <infiniop/ops/fused.h>

#include <bit>
#include <cmath>
#include <cstring>

using namespace infini;

namespace {

constexpr char kName[] = "fused";

bool removeSuffix(std::string_view &name, std::string_view suffix) {
    const bool has = name.ends_with(suffix);
    if (has) name.remove_suffix(suffix.size());
    return has;
}

// Other operators have a constant signature. This one comes from the caller, so each descriptor owns its own.
struct Interface {
    Interface(std::span<const infiniopNamedTensor_t> outputs, std::span<const infiniopNamedTensor_t> inputs,
              std::span<const char *const> scalars) {
        for (const auto &group : {outputs, inputs}) {
            for (const infiniopNamedTensor_t &operand : group) {
                REQUIRE(operand.name != nullptr, kNullPointer, "the name of a tensor is NULL");
                REQUIRE(operand.tensor != nullptr, kNullPointer, "the descriptor of {} is NULL", operand.name);
                std::string_view bare = operand.name;
                if (operands.tensors.size() >= outputs.size() && removeSuffix(bare, ":iota")) {
                    requireDtype({operand.name, operand.tensor}, {kI64});
                    operands.iotas.set(operands.tensors.size());
                }
                operands.tensorNames.emplace_back(bare);
                operands.tensors.push_back(operand.tensor);
            }
        }
        for (const char *name : scalars) {
            REQUIRE(name != nullptr, kNullPointer, "the name of a scalar is NULL");
            std::string_view bare = name;
            if (removeSuffix(bare, ":i64")) operands.integerScalars.set(operands.scalarNames.size());
            operands.scalarNames.emplace_back(bare);
        }
        operands.outputs = static_cast<int>(outputs.size());
        shape = expr::commonShape(operands);
        for (size_t &i = ownSignature.count; i < operands.tensors.size(); ++i) {
            const char *name = operands.tensorNames[i].c_str();
            // One thread writes a row's single result while others may still be reading.
            const Operand written = operands.tensors[i]->shape == shape ? output(name).orInPlace() : output(name);
            ownSignature.operands[i] = i < outputs.size() ? written : (operands.iotas[i] ? ignored(name) : input(name));
        }
    }

    expr::Operands operands; // Its tensors are valid only during create.
    Dims shape;
    Signature ownSignature{kName};
};

struct FusedDescriptor final : Interface, InfiniopDescriptor {
    template <class... Lists>
    explicit FusedDescriptor(const Device &device, const Lists &...lists)
        : Interface(lists...), InfiniopDescriptor(ownSignature, device, operands.tensors) {}
    PlanFor<expr::Problem> plan;
};

// A scalar as expr::Args holds it.
double stored(const infiniopScalar_t &scalar, const expr::Operands & /*operands*/, size_t /*index*/) {
    return std::bit_cast<double>(scalar);
}

double stored(double scalar, const expr::Operands &operands, size_t index) {
    if (!operands.integerScalars[index]) return scalar;
    REQUIRE(std::trunc(scalar) == scalar && scalar >= -0x1p63 && scalar < 0x1p63, kBadParam,
            "{} is {}, which is not a 64-bit integer", operands.scalarNames[index], scalar);
    return std::bit_cast<double>(static_cast<int64_t>(scalar));
}

template <class Scalar>
infiniStatus_t runFused(infiniopFusedDescriptor_t desc, void *workspace, size_t workspace_size, void *const *outputs,
                        const void *const *inputs, const Scalar *scalars, void *stream) {
    return guard(kName, [&] {
        REQUIRE_NOT_NULL(desc);
        REQUIRE(desc->signature.name == &kName[0], kBadParam, "desc is a descriptor of {}", desc->signature.name);
        const auto &descriptor = static_cast<const FusedDescriptor &>(*desc);
        const size_t outputCount = descriptor.operands.outputs;
        const size_t tensorCount = desc->signature.count;
        const size_t scalarCount = descriptor.operands.scalarNames.size();
        REQUIRE_NOT_NULL(outputs);
        REQUIRE(inputs != nullptr || tensorCount == outputCount, kNullPointer, "inputs is NULL");
        REQUIRE(scalars != nullptr || scalarCount == 0, kNullPointer, "scalars is NULL");

        const auto range = desc->annotate();
        expr::Args args{};
        for (size_t i = 0; i < tensorCount; ++i)
            args.data[i] = i < outputCount ? outputs[i] : const_cast<void *>(inputs[i - outputCount]);
        for (size_t i = 0; i < scalarCount; ++i) args.scalars[i] = stored(scalars[i], descriptor.operands, i);
        descriptor.plan.run(args, {desc->admit({args.data, tensorCount}, workspace, workspace_size), stream});
    });
}

} // namespace

infiniStatus_t infiniopCreateFusedDescriptor(infiniopHandle_t handle, infiniopFusedDescriptor_t *desc_ptr,
                                             const char *text, const infiniopNamedTensor_t *outputs, size_t num_outputs,
                                             const infiniopNamedTensor_t *inputs, size_t num_inputs,
                                             const char *const *scalar_names, size_t num_scalars) {
    return guard(kName, [&] {
        REQUIRE_NOT_NULL(handle);
        REQUIRE_NOT_NULL(desc_ptr);
        REQUIRE_NOT_NULL(text);
        REQUIRE(num_outputs > 0, kBadParam, "there is no output");
        REQUIRE_NOT_NULL(outputs);
        REQUIRE(inputs != nullptr || num_inputs == 0, kNullPointer, "inputs is NULL");
        REQUIRE(scalar_names != nullptr || num_scalars == 0, kNullPointer, "scalar_names is NULL");
        REQUIRE(num_outputs <= expr::kMaxTensors && num_inputs <= expr::kMaxTensors - num_outputs, kBadParam,
                "there are {} outputs and {} inputs; the limit is {} tensors", num_outputs, num_inputs,
                expr::kMaxTensors);
        REQUIRE(num_scalars <= expr::kMaxScalars, kBadParam, "there are {} scalars; the limit is {}", num_scalars,
                expr::kMaxScalars);

        auto descriptor =
            std::make_unique<FusedDescriptor>(*handle, std::span(outputs, num_outputs), std::span(inputs, num_inputs),
                                              std::span(scalar_names, num_scalars));
        descriptor->plan = expr::plan(*handle, {text, strnlen(text, expr::kMaxCharacters + 1)}, descriptor->operands,
                                      descriptor->shape);
        descriptor->needWorkspace(descriptor->plan.workspace);
        *desc_ptr = descriptor.release();
    });
}

infiniStatus_t infiniopGetFusedWorkspaceSize(infiniopFusedDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopFused(infiniopFusedDescriptor_t desc, void *workspace, size_t workspace_size,
                             void *const *outputs, const void *const *inputs, const double *scalars, void *stream) {
    return runFused(desc, workspace, workspace_size, outputs, inputs, scalars, stream);
}

infiniStatus_t infiniopFusedTyped(infiniopFusedDescriptor_t desc, void *workspace, size_t workspace_size,
                                  void *const *outputs, const void *const *inputs, const infiniopScalar_t *scalars,
                                  void *stream) {
    return runFused(desc, workspace, workspace_size, outputs, inputs, scalars, stream);
}

infiniStatus_t infiniopDestroyFusedDescriptor(infiniopFusedDescriptor_t desc) { return destroy(desc); }

// Its tensors come in arrays, and their caller names them.
constexpr Signature kCallersTensors{kName};
OPERATOR(Fused, kCallersTensors, .create = "text outputs num_outputs inputs num_inputs scalar_names num_scalars",
         .run = "outputs inputs scalars");
OPERATOR_FORM(FusedTyped, Fused, Fused, FusedTyped, kCallersTensors,
              .create = "text outputs num_outputs inputs num_inputs scalar_names num_scalars",
              .run = "outputs inputs scalars");
