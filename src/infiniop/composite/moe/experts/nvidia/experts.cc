#include "infiniop/composite/moe/experts/experts.h"

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/nest.h"

namespace infini::experts {
namespace {

constexpr std::string_view kFile = "infiniop/composite/moe/experts/cuda/mix.cuh";

PlanFor<Mixing> planMixing(const nvidia::Device &device, const TypedMixing &problem) {
    constexpr int kThreads = 128;
    const Divisor packs = nvidia::divisorOf(ceilDiv(problem.width, kPackBytes / sizeOf(problem.dtype)));
    const nvidia::LaunchShape shape(ceilDiv(problem.tokens * packs.value, kThreads), kThreads);
    const nvidia::Kernel kernel =
        device.load({.file = kFile, .kernels = {fmt::format("experts::mix<{}>", nvidia::typeName(problem.dtype))}})[0];
    return {.run = [=, mixing = static_cast<const Mixing &>(problem)](const Mixing::Args &args, Context context) {
        kernel.launch(shape, context.stream, &mixing, &args, &packs);
    }};
}

// A kernel's parameters are copied at its launch, also into a graph. A queued copy would read the array later.
PlanFor<Upload> uploadToNvidia(const nvidia::Device &device, const Upload &problem) {
    return {.run = [problem, kernel = device.load({.file = kFile, .kernels = {"experts::upload"}})[0]](
                       const Upload::Args &args, Context context) {
        for (int first = 0; first < problem.count; first += Pointers::kMost) {
            const int count = std::min(Pointers::kMost, problem.count - first);
            Pointers pointers{};
            std::copy_n(args.pointers + first, count, pointers.of);
            const void **table = args.table + first;
            kernel.launch({1, count}, context.stream, &table, &pointers);
        }
    }};
}

} // namespace
} // namespace infini::experts

BACKEND(experts, TypedMixing, nvidia, planMixing)
BACKEND(experts, Upload, nvidia, uploadToNvidia)
