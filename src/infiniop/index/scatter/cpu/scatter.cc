#include "infiniop/elementwise/check/check.h"
#include "infiniop/index/scatter/cpu/plans.h"

namespace infini::scattering {
namespace {

Plan<Buffers> planCpu(const cpu::Device &device, const Problem &problem) {
    const bool walks = problem.canWalkInOrder() && !problem.hasWideSlices();
    const Plan<Buffers> update =
        afterCopy(problem.copyInput, walks ? planInOrder(device, problem) : planSorted(device, problem));

    const Axis &axis = problem.axis;
    Dims shape{axis.count};
    Dims strides{axis.indexStride};
    for (const Loop::Dim &dim : problem.lists.dims()) {
        shape.push_back(dim.extent);
        strides.push_back(dim.strides[1]);
    }
    const auto check = indices::planCheck(device, axis.range, axis.indexType, Loop(shape, {strides}), 0);
    return {update.workspace, [=](const Buffers &buffers, Context context) {
                check.run(buffers.indices, context);
                update.run(buffers, context);
            }};
}

} // namespace
} // namespace infini::scattering

BACKEND(scattering, Problem, cpu, planCpu)
