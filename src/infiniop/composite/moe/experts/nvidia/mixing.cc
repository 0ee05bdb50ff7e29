#include "infiniop/composite/moe/experts/experts.h"

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/nest.h"

namespace infini::experts {
namespace {

PlanFor<Mixing> planMixing(const nvidia::Device &device, const TypedMixing &problem) {
    const Divisor packs = nvidia::divisorOf(ceilDiv(problem.width, kPackBytes / sizeOf(kF32)));
    const nvidia::LaunchShape shape(ceilDiv(problem.tokens * packs.value, kMixingThreads), kMixingThreads);
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/composite/moe/experts/cuda/mix.cuh",
                     .kernels = {fmt::format("experts::mix<{}>", nvidia::typeName(problem.dtype))}})[0];
    return {.run = [=, mixing = static_cast<const Mixing &>(problem)](const Mixing::Args &args, Context context) {
        kernel.launch(shape, context.stream, &mixing, &args, &packs);
    }};
}

} // namespace
} // namespace infini::experts

BACKEND(experts, TypedMixing, nvidia, planMixing)
