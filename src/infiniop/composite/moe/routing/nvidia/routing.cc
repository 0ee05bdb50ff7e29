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

// With several spans, a first kernel counts each one's routes, and every block of the second adds up all those counts.
Plan<GroupingArgs> planCountingSort(const nvidia::Device &device, const Grouping &grouping, const Spans &spans,
                                    const char *placing, const nvidia::LaunchShape &ofPlacing) {
    const nvidia::LaunchShape ofCounting(spans.count, kThreads, int64_t{4} * grouping.bins());
    const bool counts = spans.count > 1;
    const auto kernels = device.load({.file = kGroupFile, .kernels = {placing, "routing::countRoutes"}});
    return {counts ? sizeof(int) * spans.count * grouping.bins() : 0, [=](const GroupingArgs &args, Context context) {
                const GroupingParams params{grouping, args, spans, static_cast<int *>(context.workspace)};
                if (counts) kernels[1].launch(ofCounting, context.stream, &params);
                kernels[0].launch(ofPlacing, context.stream, &params);
            }};
}

Plan<GroupingArgs> planGrouping(const nvidia::Device &device, const Grouping &grouping) {
    constexpr int64_t kMostSpans = 128, kShortestSpan = 512; // One warp places a span's routes.
    const auto spans = grouping.routes > 0 ? Spans::of(grouping.routes, kMostSpans, kShortestSpan) : Spans{0, 0, 1};
    return planCountingSort(device, grouping, spans, "routing::placeRoutes",
                            {spans.count, kThreads, int64_t{4} * grouping.bins()});
}

Plan<GroupingArgs> planUnordered(const nvidia::Device &device, const UnorderedGrouping &grouping) {
    constexpr int64_t kMostSpans = 32, kMostRoutesOfOneBlock = 8192;
    const auto spans = grouping.routes > kMostRoutesOfOneBlock
                           ? Spans::of(grouping.routes, kMostSpans, kUnorderedThreads)
                           : Spans{grouping.routes, 0, 1};
    return planCountingSort(device, grouping, spans, "routing::placeUnordered",
                            {spans.count, kUnorderedThreads, int64_t{8} * grouping.bins()});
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
