// A device that a plug-in brings. Its back ends restate the primitives in the terms of <infiniop/plugin.h>.
#pragma once

#include "common/plugin.h"
#include "infiniop/core/device.h"
#include "infiniop/core/tensor.h"

#include <infiniop/introspection.h>

namespace infini::plugin {

// The name under which those back ends are registered, for every plug-in.
inline constexpr std::string_view kAnyPlugin = "a plug-in";

struct KernelArgs {
    void *const *data;
    const infiniopValue_t *scalars = nullptr;
};

class Device final : public infini::Device {
public:
    Device(const Plugin &plugin, int id);

    AddressCheck addressCheck() const override;
    std::optional<Plan<ArgumentValues>> planOperator(const OperatorCall &call) const override;

    // As <infiniop/backends.h> has it.
    bool hasBackendFor(std::string_view problem) const;
    bool takesOperator(std::string_view name) const;

    // `problem` lacks its tensors and its cache. Nothing if the plug-in declines it.
    std::optional<Plan<KernelArgs>> offer(infiniopProblem_t problem, std::span<const Tensor> tensors) const;
    Plan<KernelArgs> plan(const infiniopProblem_t &problem, std::span<const Tensor> tensors) const;

private:
    bool wants(infiniopProblemKind_t kind) const;

    const infiniopPlugin_t &table_;
    std::vector<std::pair<const Signature *, const infiniopOperatorInfo_t *>> operators_; // That it asks to be offered.
};

template <class Problem, PlanFor<Problem> (*kPlanner)(const Device &, const Problem &)>
struct BackendOfPlugins : Backend<Problem> {
    BackendOfPlugins() noexcept
        : Backend<Problem>(kAnyPlugin, [](const infini::Device &device, const Problem &problem) {
              return kPlanner(static_cast<const Device &>(device), problem);
          }) {}
};

// A back end that only offers the plug-in an optional kind of problem.
inline constexpr std::string_view kOptionalKinds = "a plug-in's optional kinds";

template <class Problem, PlanFor<Problem> (*kPlanner)(const Device &, const Problem &), infiniopProblemKind_t kKind>
struct OptionalBackend : BackendOfPlugins<Problem, kPlanner> {
    const infiniopProblemKind_t kind = kKind;
    const Registration kindEntry{kOptionalKinds, nameOf<Problem>(), &kind};
};

// For a back end whose offer has been declined.
template <class Problem> PlanFor<Problem> decomposed(const Device &device, const Problem &problem) {
    return (*static_cast<const Planner<Problem> *>(Registration::find(kAnyDevice, nameOf<Problem>())))(device, problem);
}

// Plans nothing, and so only lets an operator check its arguments.
inline constexpr std::string_view kChecker = "a checker";

template <class Problem> struct Unplanned : Backend<Problem> {
    Unplanned() noexcept
        : Backend<Problem>(kChecker, [](const infini::Device &, const Problem &) { return PlanFor<Problem>{}; }) {}
};

} // namespace infini::plugin
