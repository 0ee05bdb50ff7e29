#include "infiniop/composite/moe/routing/routing.h"

#include "infiniop/composite/moe/routing/cuda/params.h"
#include "infiniop/devices/nvidia/device.h"

namespace infini::routing {
namespace {

constexpr std::string_view kGroupFile = "infiniop/composite/moe/routing/cuda/group.cuh";

Plan<ChoiceArgs> planTopk(const nvidia::Device &device, const TypedChoice &problem) {
    const int64_t warpBytes = int64_t{4} * (2 * problem.experts + problem.groups);
    const int warps = warpBytes > 8192 ? 1 : 4;
    const nvidia::LaunchShape shape(ceilDiv(problem.tokens, warps), 32 * warps, warps * warpBytes);
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/composite/moe/routing/cuda/choose.cuh",
                     .kernels = {fmt::format("routing::choose<{}>", nvidia::typeName(problem.dtype))}})[0];
    return {.run = [=, choice = static_cast<const Choice &>(problem)](const ChoiceArgs &args, Context context) {
        kernel.launch(shape, context.stream, &choice, &args);
    }};
}

Plan<GroupingArgs> planGrouping(const nvidia::Device &device, const Grouping &grouping) {
    // One warp places a span's routes, and every block adds up all spans' counts.
    constexpr int64_t kMostSpans = 128, kShortestSpan = 512;
    const auto spans = grouping.routes > 0 ? Spans::of(grouping.routes, kMostSpans, kShortestSpan) : Spans{0, 0, 1};
    const nvidia::LaunchShape shape(spans.count, kThreads, int64_t{4} * grouping.bins());
    const auto kernels = device.load({.file = kGroupFile, .kernels = {"routing::countRoutes", "routing::placeRoutes"}});
    return {spans.count > 1 ? sizeof(int) * spans.count * grouping.bins() : 0,
            [=](const GroupingArgs &args, Context context) {
                const GroupingParams params{grouping, args, spans, static_cast<int *>(context.workspace)};
                if (spans.count > 1) kernels[0].launch(shape, context.stream, &params);
                kernels[1].launch(shape, context.stream, &params);
            }};
}

Plan<GroupingArgs> planUnordered(const nvidia::Device &device, const UnorderedGrouping &grouping) {
    constexpr int kMostRoutes = 8192;
    if (grouping.routes > kMostRoutes) return planGrouping(device, grouping);
    const nvidia::LaunchShape shape(1, kUnorderedThreads, int64_t{4} * grouping.bins());
    return {.run = [=, kernel = device.load({.file = kGroupFile, .kernels = {"routing::placeUnordered"}})[0]](
                       const GroupingArgs &args, Context context) {
        const GroupingParams params{grouping, args};
        kernel.launch(shape, context.stream, &params);
    }};
}

Plan<UngroupingArgs> planUngrouping(const nvidia::Device &device, const Ungrouping &ungrouping) {
    const nvidia::LaunchShape shape(ceilDiv(ungrouping.capacity, kThreads), kThreads);
    return {.run = [=, kernel = device.load({.file = kGroupFile, .kernels = {"routing::ungroup"}})[0]](
                       const UngroupingArgs &args, Context context) {
        kernel.launch(shape, context.stream, &ungrouping, &args);
    }};
}

} // namespace
} // namespace infini::routing

BACKEND(routing, TypedChoice, nvidia, planTopk)
BACKEND(routing, Grouping, nvidia, planGrouping)
BACKEND(routing, UnorderedGrouping, nvidia, planUnordered)
BACKEND(routing, Ungrouping, nvidia, planUngrouping)
