#pragma once

#include "common/indices-device.h"
#include "common/registry.h"
#include "infiniop/core/plan.h"

#include <infiniop/introspection.h>

#include <memory>
#include <optional>
#include <span>
#include <unordered_map>

namespace infini {

struct Signature;
struct Tensor;

// The arguments of an operator's create or run, its tensors first.
using ArgumentValues = std::span<const infiniopValue_t>;

struct OperatorCall {
    const Signature &signature;
    std::span<const Tensor *const> tensors;
    ArgumentValues values;                            // Empty if they are not all numbers and pointers.
    std::function<void(const InfiniopHandle &)> plan; // As usual, on that device.
};

} // namespace infini

// A handle is the base of each kind of device. Plans outlive it, so they must not refer to it.
struct InfiniopHandle {
    // Takes the back ends that are registered under `name`, by default that of the type.
    InfiniopHandle(infiniDevice_t type, int id, std::string_view name = {});
    virtual ~InfiniopHandle() = default;

    // Tells whether the device can address a byte. It outlives the handle.
    using AddressCheck = std::function<bool(const void *address)>;
    virtual AddressCheck addressCheck() const = 0;

    // A plan of the device's own for a whole operator, if it has one. It checks the arguments first.
    virtual std::optional<infini::Plan<infini::ArgumentValues>>
    planOperator(const infini::OperatorCall & /*call*/) const {
        return {};
    }

    // The device itself, if this one only wraps it.
    virtual const InfiniopHandle &native() const { return *this; }
    // Its back end for the problem of that name, or else the decomposition. Throws if there is neither.
    const void *plannerOf(std::string_view problem) const;

    const infiniDevice_t type;
    const int id;
    bool offline = false; // Plans and compiles, but cannot run.
    std::string description;
    infini::FaultRecord *faults = nullptr; // Where its kernels report, if they run after their launch has returned.

private:
    std::unordered_map<std::string_view, const void *> planners_;
};

namespace infini {

using Device = InfiniopHandle;

// Names the operator that the calling thread goes on to plan, for its ranges of indices.
void beginPlanning(const char *operatorName);
// The names must last as long as the process, since a fault can outlive its descriptor.
IndexRange indexRange(const Device &device, const char *tensorName, int64_t least, int64_t most, Padding padding = {});

// A problem is a validated, device-independent description of work: a struct with a member type Args.
template <class Problem> using PlanFor = Plan<typename Problem::Args>;
template <class Problem> using Planner = PlanFor<Problem> (*)(const Device &, const Problem &);

template <class Problem> PlanFor<Problem> planOn(const Device &device, const Problem &problem) {
    constexpr std::string_view kName = nameOf<Problem>();
    return (*static_cast<const Planner<Problem> *>(device.plannerOf(kName)))(device, problem);
}

// The service by which a kind of device makes its handles.
struct DeviceKind {
    std::unique_ptr<Device> (*open)(int id);
    std::unique_ptr<Device> (*openOffline)(std::string_view architecture); // Null if it compiles nothing.
};

// The name under which decompositions are registered.
inline constexpr std::string_view kAnyDevice = "any";

// How one kind of device solves one kind of problem.
template <class Problem> struct Backend {
    Backend(std::string_view device, Planner<Problem> function) noexcept
        : planner(function), entry(device, nameOf<Problem>(), &planner) {}

    const Planner<Problem> planner;
    const Registration entry;
};

// Ends a back end's file, at global scope: BACKEND(gemm, Product, cpu, planCpu). `space` and `device` are namespaces in
// infini, and `function` is in `space`.
#define BACKEND(space, Problem, device, function)                                                                      \
    namespace infini::backends {                                                                                       \
    const Backend<space::Problem>                                                                                      \
        space##_##Problem##_##device(toString(device::Device::kType),                                                  \
                                     [](const Device &handle, const space::Problem &problem) {                         \
                                         return space::function(static_cast<const device::Device &>(handle), problem); \
                                     });                                                                               \
    }

} // namespace infini
