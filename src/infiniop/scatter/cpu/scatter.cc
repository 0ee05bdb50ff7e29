#include "infiniop/scatter/cpu/plans.h"

namespace infini::scatter {
namespace {

Plan<Buffers> planCpu(const cpu::Device &device, const Problem &problem) {
    return problem.canWalkInOrder() && !problem.hasWideSlices() ? planInOrder(device, problem)
                                                                : planSorted(device, problem);
}

} // namespace
} // namespace infini::scatter

BACKEND(scatter, Problem, cpu, planCpu)
