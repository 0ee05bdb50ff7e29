#include "infiniop/devices/nvidia/device.h"
#include "infiniop/sort/radix/cuda/params.h"
#include "infiniop/sort/radix/sort.h"

namespace infini::sort {
namespace {

PlanFor<RadixPass> planRadixPass(const nvidia::Device &device, const RadixPass &pass) {
    // Each block adds up the counts of all spans of its list, so they must be few.
    constexpr int64_t kBlocksPerMultiprocessor = 4;
    const auto spans = Spans::of(pass.length, kBlocksPerMultiprocessor * device.traits.multiprocessors / pass.lists,
                                 int64_t{kThreads} * kItems);
    const nvidia::LaunchShape shape(pass.lists * spans.count, kThreads);
    const std::vector<nvidia::Kernel> kernels =
        device.load({.file = "infiniop/sort/radix/cuda/pass.cuh",
                     .kernels = {fmt::format("sort::countDigits<{}>", pass.word),
                                 fmt::format("sort::moveByDigit<{}>", pass.word)}});
    const size_t countBytes = spans.count > 1 ? sizeof(unsigned) * kBins * shape.blocks : 0;

    return {countBytes, [=](const RadixPass::Args &args, Context context) {
                const Params params{args.to, args.from, static_cast<unsigned *>(context.workspace), spans, args.shift};
                if (spans.count > 1) kernels[0].launch(shape, context.stream, &params);
                kernels[1].launch(shape, context.stream, &params);
            }};
}

} // namespace
} // namespace infini::sort

BACKEND(sort, RadixPass, nvidia, planRadixPass)
