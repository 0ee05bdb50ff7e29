#include "infiniop/composite/conv/nvidia/cudnn.h"
#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/devices/nvidia/slots.h"

namespace infini::conv {
namespace {

Plan<Args> planConvolution(const nvidia::Device &device, const Convolution &problem) {
    constexpr int64_t kIm2colBytes = 32 << 20; // So that the GEMM finds most of them in the second-level cache.
    Plan<Args> ours = planIm2col(device, problem, kIm2colBytes);
    const auto theirs = suitsVendor(problem) ? planCudnn(device, problem) : std::nullopt;
    if (!theirs) return ours;
    return {std::max(ours.workspace, theirs->workspace), [=](const Args &args, Context context) {
                const bool aligned = nvidia::startPacks(args.y, args.x, args.w);
                (aligned ? *theirs : ours).run(args, context);
            }};
}

} // namespace
} // namespace infini::conv

BACKEND(conv, Convolution, nvidia, planConvolution)
