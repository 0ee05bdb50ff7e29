#include "infiniop/index/scatter/histogram.h"

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/elementwise/copy/copy.h"
#include "infiniop/index/scatter/cuda/params.h"

namespace infini::scatter {
namespace {

PlanFor<Histogram> countOnNvidia(const nvidia::Device &device, const Histogram &problem) {
    constexpr int64_t kBlocksPerMultiprocessor = 3;
    const Tensor counts = Tensor::dense(kI64, Dims{problem.bins.count});
    const auto clear = copy::planFill(device, counts);
    const bool inShared = problem.bins.count <= kMostSharedBins;
    const int64_t perStep = int64_t{kHistogramThreads} * kHistogramSlots * kPackBytes / sizeOf(problem.dtype);
    const nvidia::LaunchShape shape(std::clamp<int64_t>(ceilDiv(problem.length, perStep), 1,
                                                        kBlocksPerMultiprocessor * device.traits.multiprocessors),
                                    kHistogramThreads, inShared ? problem.bins.count * int64_t{sizeof(unsigned)} : 0);
    const nvidia::Kernel kernel = device.load(
        {.file = "infiniop/index/scatter/cuda/histogram.cuh",
         .kernels = {fmt::format("scatter::countBins<{}, {}>", nvidia::typeName(problem.dtype), inShared)}})[0];

    return {static_cast<size_t>(counts.denseBytes()), [=](const Histogram::Args &args, Context context) {
                const HistogramParams params{static_cast<unsigned long long *>(context.workspace), args.x,
                                             problem.length, problem.stride, problem.bins};
                clear.run({context.workspace, 0}, context);
                kernel.launch(shape, context.stream, &params);
            }};
}

} // namespace
} // namespace infini::scatter

BACKEND(scatter, Histogram, nvidia, countOnNvidia)
