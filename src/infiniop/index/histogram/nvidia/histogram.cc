#include "infiniop/index/histogram/histogram.h"

#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/devices/nvidia/device.h"
#include "infiniop/elementwise/copy/copy.h"
#include "infiniop/index/histogram/cuda/params.h"

namespace infini::histogram {
namespace {

PlanFor<Problem> planNvidia(const nvidia::Device &device, const Problem &problem) {
    constexpr int64_t kBlocksPerMultiprocessor = 3;
    const Tensor counts = Tensor::dense(kI64, Dims{problem.bins.count});
    const auto clear = copy::planFill(device, counts);
    const bool inShared = problem.bins.count <= kMostSharedBins;
    const int64_t perStep = int64_t{kThreads} * kSlots * kPackBytes / sizeOf(problem.dtype);
    const nvidia::LaunchShape shape(std::clamp<int64_t>(ceilDiv(problem.length, perStep), 1,
                                                        kBlocksPerMultiprocessor * device.traits.multiprocessors),
                                    kThreads, inShared ? problem.bins.count * int64_t{sizeof(unsigned)} : 0);
    const nvidia::Kernel kernel = device.load(
        {.file = "infiniop/index/histogram/cuda/histogram.cuh",
         .kernels = {fmt::format("histogram::countBins<{}, {}>", nvidia::typeName(problem.dtype), inShared)}})[0];

    return {.run = [=](const Problem::Args &args, Context context) {
        const Params params{reinterpret_cast<unsigned long long *>(args.counts), args.x, problem.length, problem.stride,
                            problem.bins};
        clear.run({args.counts, 0}, context);
        kernel.launch(shape, context.stream, &params);
    }};
}

} // namespace
} // namespace infini::histogram

BACKEND(histogram, Problem, nvidia, planNvidia)
