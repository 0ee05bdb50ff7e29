#include "infiniop/elementwise/check/check.h"
#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/nest.h"

namespace infini::indices {
namespace {

PlanFor<Check> checkOnNvidia(const nvidia::Device &device, const Check &check) {
    constexpr int kThreads = 256;
    const nvidia::Nest loop(check.loop);
    const int64_t count = check.loop.count();
    const nvidia::LaunchShape shape(ceilDiv(count, kThreads), kThreads);
    const nvidia::Kernel kernel = device.load({.file = "infiniop/elementwise/check/cuda/check.cuh",
                                               .kernels = {fmt::format("indices::check<{}>", loop.capacity())}})[0];
    return {.run = [=, range = check.range, type = check.type](const void *data, Context context) {
        if (data != nullptr) kernel.launch(shape, context.stream, &data, &range, &type, &count, loop.data());
    }};
}

} // namespace
} // namespace infini::indices

BACKEND(indices, Check, nvidia, checkOnNvidia)
