#include "infiniop/index/scatter/scatter.h"

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/nest.h"
#include "infiniop/index/scatter/cuda/params.h"
#include "infiniop/sort/radix/sort.h"

namespace infini::scattering {
namespace {

// The first arguments of a kernel's template.
std::string elementsOf(const Problem &problem) {
    return fmt::format("{}, {}", nvidia::typeName(problem.dtype), problem.rule.combine == Combine::kAssign);
}

bool suitsWarps(const Problem &problem) {
    constexpr int64_t kLongestWidened = 16384;
    // Fewer lines leave the device idle, unless they end before a sort would.
    constexpr int64_t kFewestLines = 256;
    constexpr int64_t kShortLine = 1024;
    return problem.canWalkInOrder() && !problem.hasWideSlices() && problem.wordBytes() == 4 &&
           (!isHalf(problem.dtype) || problem.axis.extent <= kLongestWidened) &&
           (problem.lines.count() >= kFewestLines || problem.axis.count <= kShortLine);
}

// Lines that interleave in memory are staged a sector's worth at a time, where so many fit and leave no multiprocessor
// idle. Lines that do not are staged wherever that leaves room for enough warps.
Staging stagingOf(const nvidia::Traits &traits, const Problem &problem) {
    constexpr int64_t kLongestBytes = 32768;
    constexpr int kSectorBytes = 32;
    const int totalBytes = sizeOf(computeTypeOf(problem.dtype));
    // The extra word puts the same element of neighbouring lines in different banks.
    const int64_t lineBytes = roundUp(problem.axis.extent * totalBytes, 128) + std::max(totalBytes, 4);
    const bool stages =
        isHalf(problem.dtype) || (problem.hasDenseUpdates() && problem.axis.extent * totalBytes <= kLongestBytes);
    if (!stages) return {.lineShift = 2};

    const bool interleaved = problem.lines.rank() > 0 && std::abs(problem.lines.dims().front().strides[kOutput]) <
                                                             std::abs(problem.axis.outputStride);
    int lines = interleaved ? std::min(kSectorBytes / sizeOf(problem.dtype), kMostLines) : (lineBytes > 8192 ? 1 : 4);
    while (lines > 1 && (lines * lineBytes > traits.sharedBytesPerBlock ||
                         problem.lines.count() < int64_t{lines} * traits.multiprocessors / 2))
        lines /= 2;
    return {std::countr_zero(static_cast<unsigned>(lines)), static_cast<int>(lineBytes), interleaved};
}

Plan<Buffers> planWarps(const nvidia::Device &device, const Problem &problem) {
    const nvidia::Nest lines(problem.lines);
    const Staging staging = stagingOf(device.traits, problem);
    const bool stages = staging.lineBytes > 0;
    const nvidia::LaunchShape shape(ceilDiv(problem.lines.count(), 1 << staging.lineShift), 32 << staging.lineShift,
                                    staging.lineBytes << staging.lineShift);
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/index/scatter/cuda/in_order.cuh",
                     .kernels = {fmt::format("scattering::scatterInOrder<{}, {}, {}>", elementsOf(problem), stages,
                                             lines.capacity())}})[0];
    const InOrderParams sizes{
        .axis = problem.axis, .rule = problem.rule, .lines = problem.lines.count(), .staging = staging};
    const bool readsInput = stages && problem.linesCoverInput;
    const Plan<Buffers> update{.run = [=](const Buffers &buffers, Context context) {
        InOrderParams params = sizes;
        params.buffers = buffers;
        if (!readsInput) params.buffers.input = buffers.output;
        kernel.launch(shape, context.stream, &params, lines.data());
    }};
    return readsInput ? update : afterCopy(problem.copyInput, update);
}

// The length from which one thread would take longer over a run than the device does over all updates. It is even.
int64_t longRunOf(const Problem &problem) {
    constexpr int64_t kShortest = 128;
    constexpr int64_t kBytesPerRoundTrip = 512 << 10; // What the device moves while a thread takes one entry.
    if (problem.rule.combine == Combine::kAssign) return problem.axis.count + 1;
    const int64_t bytes = problem.lines.count() * problem.axis.count * sizeOf(problem.dtype);
    return std::max(kShortest, bytes / kBytesPerRoundTrip / 2 * 2);
}

Plan<Buffers> planRuns(const nvidia::Device &device, const Problem &problem) {
    const Axis &axis = problem.axis;
    Loop rest = problem.lines;
    const Loop::Dim slice = problem.takeSlice(rest);
    const int64_t slots = ceilDiv(slice.extent, kPackBytes / sizeOf(problem.dtype));
    // About one run to a group, so that few threads find nothing to do.
    const int64_t groupSize = std::clamp<int64_t>(axis.count / axis.extent, 1, 16);
    const int64_t groups = ceilDiv(axis.count, groupSize);
    const int64_t longRun = longRunOf(problem);
    const int columns = static_cast<int>(std::bit_ceil<uint64_t>(std::min<int64_t>(slice.extent, kMostRunColumns)));
    const int64_t columnGroups = ceilDiv(slice.extent, columns);
    const int64_t probes = ceilDiv(axis.count, longRun);
    const SortedParams sizes{.axis = axis,
                             .rule = problem.rule,
                             .count = nvidia::divisorOf(axis.count),
                             .entryCount = problem.lists.count() * axis.count,
                             .width = slice.extent,
                             .outputStride = slice.strides[kOutput],
                             .updateStride = slice.strides[kUpdates],
                             .slots = nvidia::divisorOf(slots),
                             .groups = nvidia::divisorOf(groups),
                             .groupSize = groupSize,
                             .threads = rest.count() * groups * slots,
                             .longRun = longRun,
                             .columnShift = std::countr_zero(static_cast<unsigned>(columns)),
                             .columnGroups = nvidia::divisorOf(columnGroups),
                             .probes = nvidia::divisorOf(probes),
                             .tasks = longRun <= axis.count ? rest.count() * probes * columnGroups : 0};
    const nvidia::LaunchShape listShape(ceilDiv(sizes.entryCount, kThreads), kThreads);
    const nvidia::LaunchShape runShape(ceilDiv(sizes.threads, kThreads), kThreads);

    // An odd number, so that runs of one round length do not all fall to the same block.
    const nvidia::LaunchShape longShape(std::min<int64_t>(sizes.tasks, 4 * device.traits.multiprocessors - 1),
                                        kLongRunThreads);
    const Dtype word = wordOfSize(problem.wordBytes());
    const nvidia::Nest lists(problem.lists);
    const nvidia::Nest lines(rest);
    nvidia::ModuleSpec module{
        .file = "infiniop/index/scatter/cuda/long_runs.cuh",
        .kernels = {fmt::format("scattering::listTargets<{}, {}>", word, lists.capacity()),
                    fmt::format("scattering::combineRuns<{}, {}, {}>", elementsOf(problem), word, lines.capacity())}};
    if (problem.rule.combine != Combine::kAssign)
        module.kernels.push_back(fmt::format("scattering::combineLongRuns<{}, {}, {}>", nvidia::typeName(problem.dtype),
                                             word, lines.capacity()));
    const std::vector<nvidia::Kernel> kernels = device.load(module);
    const auto listTargets = [=](const SortedParams &params, Context context) {
        kernels[0].launch(listShape, context.stream, &params, lists.data());
    };
    const auto combineRuns = [=](const SortedParams &params, Context context) {
        kernels[1].launch(runShape, context.stream, &params, lines.data());
        if (params.tasks > 0) kernels[2].launch(longShape, context.stream, &params, lines.data());
    };
    const auto bind = [sizes](const Buffers &buffers, void *entries) {
        SortedParams params = sizes;
        params.buffers = buffers;
        params.entries = entries;
        return params;
    };

    PlanBuilder<Buffers> plan(device);
    Buffer entries = plan.temporary(word, {problem.lists.count(), axis.count, 2});
    plan.add(Plan<SortedParams>{.run = listTargets}, bind, entries);
    if (axis.count > sort::kMostRanked) entries = sort::radixSort(entries, problem.keyBits());
    plan.add(Plan<SortedParams>{.run = combineRuns}, bind, entries);
    return plan.finish();
}

Plan<Buffers> planNvidia(const nvidia::Device &device, const Problem &problem) {
    return suitsWarps(problem) ? planWarps(device, problem) : afterCopy(problem.copyInput, planRuns(device, problem));
}

} // namespace
} // namespace infini::scattering

BACKEND(scattering, Problem, nvidia, planNvidia)
