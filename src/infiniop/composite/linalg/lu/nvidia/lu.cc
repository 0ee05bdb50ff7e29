#include "infiniop/composite/linalg/lu/lu.h"

#include "infiniop/composite/linalg/lu/cuda/params.h"
#include "infiniop/devices/nvidia/device.h"

namespace infini::lu {
namespace {

PlanFor<Problem> planNvidia(const nvidia::Device &device, const Problem &problem) {
    constexpr int kStaticSharedBytes = 1024;
    constexpr int kWidthStep = 4; // Keeps the GEMMs' operands aligned.
    const int64_t elementBytes = sizeOf(problem.x.dtype);
    const char *type = nvidia::typeName(problem.x.dtype);
    const auto columnsThatFit = [&](int size) {
        return (device.traits.sharedBytesPerBlock - kStaticSharedBytes) / (size * elementBytes);
    };
    const auto width = [&](int size) {
        return static_cast<int>(
            std::clamp<int64_t>(columnsThatFit(size) / kWidthStep * kWidthStep, 2 * kWidthStep, kWidestPanel));
    };
    const auto planPanel = [&](const Panel &panel) {
        const bool inShared = panel.width <= columnsThatFit(panel.size);
        const nvidia::LaunchShape factorShape(
            1, static_cast<int>(std::min<int64_t>(roundUp(panel.size, 32), kMostThreads)),
            inShared ? elementBytes * panel.width * panel.size : 0);
        const nvidia::LaunchShape solveShape(ceilDiv(panel.size - panel.width, kSolveThreads / 32), kSolveThreads);
        nvidia::ModuleSpec module{.file = "infiniop/composite/linalg/lu/cuda/panel.cuh",
                                  .kernels = {fmt::format("lu::factorPanel<{}, {}>", type, inShared)}};
        if (!panel.isLast()) module.kernels.push_back(fmt::format("lu::solveColumns<{}>", type));
        return Plan<PanelArgs>{.run = [=, kernels = device.load(module)](const PanelArgs &args, Context context) {
            kernels[0].launch(factorShape, context.stream, &panel, &args);
            if (!panel.isLast()) kernels[1].launch(solveShape, context.stream, &panel, &args);
        }};
    };
    return planInPanels(device, problem, {width, planPanel});
}

} // namespace
} // namespace infini::lu

BACKEND(lu, Problem, nvidia, planNvidia)
