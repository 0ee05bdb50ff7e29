#include "infiniop/scatter/cpu/plans.h"

namespace infini::scatter {
namespace {

Plan<Buffers> planCpu(const cpu::Device &device, const Problem &problem) {
    const bool walks = problem.canWalkInOrder() && !problem.hasWideSlices();
    return afterCopy(problem.copyInput, walks ? planInOrder(device, problem) : planSorted(device, problem));
}

} // namespace
} // namespace infini::scatter

BACKEND(scatter, Problem, cpu, planCpu)
