#include "infiniop/sort/compact/compact.h"

#include "common/nvidia/context.h"
#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/download.h"
#include "infiniop/devices/nvidia/nest.h"
#include "infiniop/sort/compact/cuda/params.h"

namespace infini::compact {
namespace {

// The device's context is current wherever these are used.
struct DeviceDeleter {
    void operator()(void *memory) const { cuda::driver().memFree(reinterpret_cast<cuda::Address>(memory)); }
};
using DeviceResult = std::unique_ptr<void, DeviceDeleter>;

// A memory pool would be three times as fast, but cudaFree does not wait for kernels that still read its memory.
DeviceResult allocateOnDevice(size_t bytes) {
    cuda::Address address = 0;
    cuda::check(cuda::driver().memAlloc(&address, bytes), "allocate the result");
    return DeviceResult(reinterpret_cast<void *>(address)); // NOLINT(performance-no-int-to-ptr): the driver's type
}

void await(void *stream) {
    cuda::check(cuda::driver().streamSynchronize(static_cast<cuda::Stream>(stream)), "wait for the selection");
}

PlanFor<Problem> planNvidia(const nvidia::Device &device, const Problem &problem) {
    const auto spans = Spans::of(product(problem.shape), kMostSpans, kMarksPerStep);
    const nvidia::LaunchShape shape(ceilDiv(spans.count, kThreads / 32), kThreads);
    const bool wantsElements = problem.elementBytes > 0;
    const std::vector<nvidia::Kernel> kernels = device.load(
        {.file = "infiniop/sort/compact/cuda/compact.cuh",
         .kernels = {fmt::format("compact::markSpans<{}>", wordOfSize(problem.flagBytes)), "compact::placeSpans",
                     wantsElements ? fmt::format("compact::writeElements<{}>", wordOfSize(problem.elementBytes))
                                   : "compact::writeCoordinates"}});
    Extents extents{std::ssize(problem.shape)};
    std::ranges::transform(problem.shape, extents.of, nvidia::divisorOf);
    WorkspaceLayout layout;
    layout.reserve(roundUp(spans.length, kMarksPerStep) / 8);
    const size_t placesOffset = layout.reserve(spans.count + 1, sizeof(uint64_t));
    // Coordinates reach the host through a window of the workspace, since an allocation takes longer than their copy.
    constexpr int64_t kWindowBytes = 16 << 20;
    const int64_t hitBytes = problem.bytesPerHit();
    const size_t window = wantsElements || hitBytes == 0 ? 0 : std::min<int64_t>(spans.length, kWindowBytes / hitBytes);
    const size_t windowOffset = layout.reserve(static_cast<int64_t>(window) * hitBytes);

    return {layout.size(), [=, gpu = device.context](const Problem::Args &args, Context context) {
                const cuda::ScopedContext current(gpu);
                Params params{.source = args.flags,
                              .marks = static_cast<unsigned *>(context.workspace),
                              .places = static_cast<unsigned long long *>(context.from(placesOffset).workspace),
                              .spans = spans,
                              .significant = problem.significant};
                kernels[0].launch(shape, context.stream, &params);
                kernels[1].launch({1, kThreads}, context.stream, &params);
                size_t found = 0;
                nvidia::download(gpu, &found, params.places + spans.count, sizeof(found), context.stream);

                params.source = args.elements;
                const auto write = [&](void *result, size_t first, size_t end) {
                    params.result = result;
                    params.firstPlace = first;
                    params.endPlace = end;
                    kernels[2].launch(shape, context.stream, &params, &extents); // Only coordinates take the last.
                };
                if (wantsElements) {
                    DeviceResult result = found > 0 ? allocateOnDevice(found * hitBytes) : nullptr;
                    write(result.get(), 0, found);
                    await(context.stream);
                    *args.result = result.release();
                } else {
                    HostResult result = allocateOnHost(found * hitBytes);
                    for (size_t first = 0; first < found && window > 0; first += window) {
                        const size_t end = std::min(first + window, found);
                        write(context.from(windowOffset).workspace, first, end);
                        nvidia::download(gpu, advance(result.get(), static_cast<int64_t>(first) * hitBytes),
                                         params.result, (end - first) * hitBytes, context.stream);
                    }
                    *args.result = result.release();
                }
                *args.found = found;
            }};
}

} // namespace
} // namespace infini::compact

BACKEND(compact, Problem, nvidia, planNvidia)
