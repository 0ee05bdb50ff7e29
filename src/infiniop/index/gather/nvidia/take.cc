#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/nest.h"
#include "infiniop/index/gather/cuda/params.h"
#include "infiniop/index/gather/gather.h"

namespace infini::gathering {
namespace {

PlanFor<Take> planTakeNvidia(const nvidia::Device &device, const Take &take) {
    const nvidia::Nest points(take.points);
    const nvidia::Nest elements(take.elements);
    const nvidia::LaunchShape shape(ceilDiv(take.points.count(), kThreads * kTakenPerThread), kThreads);
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/index/gather/cuda/take.cuh",
                     .kernels = {fmt::format("gathering::take<{}, {}, {}>", wordOfSize(take.elementBytes),
                                             points.capacity(), elements.capacity())}})[0];
    return {.run = [=](const Take::Args &args, Context context) {
        const TakeParams params{
            args.y, args.x, args.indices, take.indexType, take.points.count(), take.elements.count(), take.range};
        kernel.launch(shape, context.stream, &params, points.data(), elements.data());
    }};
}

} // namespace
} // namespace infini::gathering

BACKEND(gathering, Take, nvidia, planTakeNvidia)
