// What every operator's entry points share. An operator is a struct with
//   kSignature   its name and its tensors, in the order of the C functions;
//   plan()       which validates those tensors and any scalars, and returns a Plan;
//   Args         what that plan runs on, initialised from the run's arguments in order, or else by bind().
#pragma once

#include "common/nvidia/nvtx.h"
#include "infiniop/core/admission.h"
#include "infiniop/core/creation.h"
#include "infiniop/core/introspection.h"
#include "infiniop/core/validate.h"

#include <infiniop/operator_descriptor.h>

#include <array>
#include <memory>
#include <tuple>

// The part of a descriptor that is the same for all operators.
struct InfiniopDescriptor {
    InfiniopDescriptor(const infini::Signature &signature, const infini::Device &device,
                       std::span<const infini::Tensor *const> tensors);
    virtual ~InfiniopDescriptor() = default;

    // plan(closure, device, tensors) plans as usual and returns the workspace's size, unless the device has a plan of
    // its own.
    void planOn(const infini::Device &device, infini::Creation::Tensors tensors, infini::ArgumentValues values,
                infini::Creation::Planner plan, const void *closure);
    void needWorkspace(size_t bytes);
    // Throws unless a run on these buffers is safe, or if an earlier one has failed. Returns the aligned workspace.
    void *admit(std::span<const void *const> data, void *workspace, size_t size) const;
    void requireOnline() const;
    bool touches(size_t operand) const { return admission_.touches(operand); }
    // Names the run for a profiler, until the end of the caller's scope.
    infini::nvidia::NvtxRange annotate() const { return {nvtx_, signature.name}; }

    const infini::Signature &signature;
    const infiniDevice_t deviceType;
    const int deviceId;
    size_t workspaceBytes = 0;
    std::function<void(const infini::ArgumentValues &, infini::Context)> ownRun; // That of such a plan.

private:
    infini::Admission admission_;
    infini::FaultRecord *faults_;
    const infini::nvidia::Nvtx *nvtx_;
    bool offline_;
};

namespace infini {

template <class Args> struct Descriptor final : InfiniopDescriptor {
    using InfiniopDescriptor::InfiniopDescriptor;
    Plan<Args> plan;
};

namespace detail {

// A required tensor reaches plan() as a reference, an optional one as a pointer.
template <class Op, size_t kIndex, class Arg> decltype(auto) planArgument(Creation::Tensors tensors, const Arg &arg) {
    if constexpr (kIndex >= Op::kSignature.count) {
        return arg;
    } else if constexpr (Op::kSignature.operands[kIndex].optional) {
        return static_cast<const Tensor *>(tensors[kIndex]);
    } else {
        return *tensors[kIndex];
    }
}

template <class Element, class Tuple, size_t... kIndex>
std::array<Element, sizeof...(kIndex)> arrayOf(const Tuple &tuple, std::index_sequence<kIndex...> /*indices*/) {
    return {std::get<kIndex>(tuple)...};
}

// The first kCount arguments.
template <class Element, size_t kCount, class... Values> std::array<Element, kCount> leading(const Values &...args) {
    return arrayOf<Element>(std::tie(args...), std::make_index_sequence<kCount>{});
}

template <class Op, size_t... kIndex, class... Values>
Plan<typename Op::Args> planOf(const Device &device, Creation::Tensors tensors,
                               std::index_sequence<kIndex...> /*indices*/, const Values &...args) {
    return Op::plan(device, planArgument<Op, kIndex>(tensors, args)...);
}

// An optional tensor that was absent at create stays so, whatever its pointer.
template <class Op, size_t kIndex, class Value> Value runArgument(const InfiniopDescriptor &desc, const Value &value) {
    if constexpr (kIndex < Op::kSignature.count) {
        constexpr Operand kOperand = Op::kSignature.operands[kIndex];
        if (kOperand.optional && !kOperand.nullable && !desc.touches(kIndex)) return nullptr;
    }
    return value;
}

template <class Op, size_t... kIndex, class... Values>
typename Op::Args bind(const InfiniopDescriptor &desc, std::index_sequence<kIndex...> /*indices*/,
                       const Values &...args) {
    if constexpr (requires { &Op::bind; }) {
        return Op::bind(runArgument<Op, kIndex>(desc, args)...);
    } else {
        return {runArgument<Op, kIndex>(desc, args)...};
    }
}

template <class Value> infiniopValue_t valueOf(Value value) {
    if constexpr (std::is_pointer_v<Value> || std::is_null_pointer_v<Value>) {
        return {.pointer = value};
    } else if constexpr (std::is_floating_point_v<Value>) {
        return {.real = value};
    } else {
        return {.integer = static_cast<int64_t>(value)};
    }
}

template <class... Arguments> auto valuesOf(const Arguments &...args) {
    if constexpr ((std::is_scalar_v<Arguments> && ...)) {
        return std::array{valueOf(args)...};
    } else {
        return std::array<infiniopValue_t, 0>{};
    }
}

} // namespace detail

// `args` are the operator's tensor descriptors, then its scalars.
template <class Op, class... Values>
infiniStatus_t create(infiniopHandle_t handle, InfiniopDescriptor **desc_ptr, const Values &...args) {
    return guard(Op::kSignature.name, [&] {
        REQUIRE_NOT_NULL(handle);
        REQUIRE_NOT_NULL(desc_ptr);
        const auto tensors = detail::leading<const Tensor *, Op::kSignature.count>(args...);
        auto descriptor = std::make_unique<Descriptor<typename Op::Args>>(Op::kSignature, *handle, tensors);
        const auto plan = [&](const Device &device, Creation::Tensors given) {
            descriptor->plan = detail::planOf<Op>(device, given, std::index_sequence_for<Values...>{}, args...);
            return descriptor->plan.workspace;
        };
        descriptor->planOn(
            *handle, tensors, detail::valuesOf(args...),
            [](const void *closure, const Device &device, Creation::Tensors given) {
                return (*static_cast<decltype(&plan)>(closure))(device, given);
            },
            &plan);
        *desc_ptr = descriptor.release();
    });
}

struct Workspace {
    Workspace() = default; // For an operator whose functions take none.
    Workspace(void *memory, size_t size) : memory(memory), size(size), isGiven(true) {}

    void *memory = nullptr;
    size_t size = 0;
    bool isGiven = false;
};

// A decomposition may need a workspace where the operator takes none. Then each run allocates one on its stream.
void runOnBorrowedWorkspace(const InfiniopDescriptor &desc, void *stream, void (*run)(const void *closure, Workspace),
                            const void *closure);

// `args` are the operator's data pointers, then its run-time scalars.
template <class Op, class... Values>
infiniStatus_t execute(const InfiniopDescriptor *desc, Workspace workspace, void *stream, const Values &...args) {
    return guard(Op::kSignature.name, [&] {
        REQUIRE_NOT_NULL(desc);
        REQUIRE(&desc->signature == &Op::kSignature, kBadParam, "desc is a descriptor of {}", desc->signature.name);
        const auto range = desc->annotate();
        const auto data = detail::leading<const void *, Op::kSignature.count>(args...);
        const auto run = [&](Workspace space) {
            const Context context{desc->admit(data, space.memory, space.size), stream};
            if (desc->ownRun) [[unlikely]]
                return desc->ownRun(detail::valuesOf(args...), context);
            static_cast<const Descriptor<typename Op::Args> *>(desc)->plan.run(
                detail::bind<Op>(*desc, std::index_sequence_for<Values...>{}, args...), context);
        };
        if (workspace.isGiven || desc->workspaceBytes == 0) return run(workspace);
        runOnBorrowedWorkspace(
            *desc, stream, [](const void *closure, Workspace space) { (*static_cast<decltype(&run)>(closure))(space); },
            &run);
    });
}

infiniStatus_t workspaceSize(const InfiniopDescriptor *desc, size_t *size);
infiniStatus_t destroy(InfiniopDescriptor *desc);

} // namespace infini
