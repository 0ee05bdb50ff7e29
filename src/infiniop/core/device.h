#pragma once

#include "infiniop/core/indices-device.h"
#include "infiniop/core/plan.h"

#include <infiniop/handle.h>

#include <span>

// A handle is the base of each kind of device. Plans outlive it, so they must not refer to it.
struct InfiniopHandle {
    InfiniopHandle(infiniDevice_t type, int id) : type(type), id(id) {}
    virtual ~InfiniopHandle() = default;

    // Tells whether the device can address a byte. It outlives the handle.
    using AddressCheck = bool (*)(const void *address);
    virtual AddressCheck addressCheck() const = 0;

    const infiniDevice_t type;
    const int id;
    bool offline = false; // Plans and compiles, but cannot run.
    std::string description;
    infini::FaultRecord *faults = nullptr; // Where its kernels report, if they run after their launch has returned.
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

// How one kind of device solves one kind of problem.
struct Backend {
    const void *problem;
    infiniDevice_t device;
    const void *planner; // Points to a Planner<Problem>.
};

template <class Problem> inline constexpr char kProblemIdentity = 0;

// Ends a back end's file, at global scope: BACKEND(gemm, Problem, cpu, planCpu). `space` and `device` are namespaces
// in infini, and `function` is in `space`. The build gathers these lines into one constant table, so nothing runs at
// load time and a new device edits no operator.
#define BACKEND(space, Problem, device, function)                                                                      \
    namespace infini::backends {                                                                                       \
    constexpr Planner<space::Problem> space##_##Problem##_##device##_planner = [](const Device &handle,                \
                                                                                  const space::Problem &problem) {     \
        return space::function(static_cast<const device::Device &>(handle), problem);                                  \
    };                                                                                                                 \
    extern const Backend space##_##Problem##_##device;                                                                 \
    const Backend space##_##Problem##_##device{&kProblemIdentity<space::Problem>, device::Device::kType,               \
                                               &space##_##Problem##_##device##_planner};                               \
    }

std::span<const Backend *const> allBackends();

// Throws if the device has no back end for the problem.
const void *findPlanner(const void *problem, infiniDevice_t device);

template <class Problem> PlanFor<Problem> planOn(const Device &device, const Problem &problem) {
    const void *planner = findPlanner(&kProblemIdentity<Problem>, device.type);
    return (*static_cast<const Planner<Problem> *>(planner))(device, problem);
}

} // namespace infini
