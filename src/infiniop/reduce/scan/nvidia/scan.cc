#include "infiniop/reduce/scan/scan.h"

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/nest.h"
#include "infiniop/reduce/scan/cuda/params.h"

#include <bit>

namespace infini::scan {
namespace {

// Neighbouring threads take neighbouring memory: along the line if that is the denser direction, or else across lines.
int lanesFor(const Problem &problem, int64_t packSize) {
    const Loop &lines = problem.lines;
    if (lines.count() >= 32 && std::abs(lines.dims()[0].strides[0]) < std::abs(problem.axis.yStride)) return 1;
    return static_cast<int>(std::bit_ceil<uint64_t>(std::min<int64_t>(ceilDiv(problem.axis.length, packSize), 32)));
}

Plan<Args> planNvidia(const nvidia::Device &device, const Problem &problem) {
    constexpr int64_t kThreadsPerMultiprocessor = 1024;
    constexpr int64_t kFewestSteps = 8;
    const int64_t lines = problem.lines.count();
    const int64_t length = problem.axis.length;
    const int64_t packSize = kPackBytes / sizeOf(problem.dtype);
    const int lanes = lanesFor(problem, packSize);
    const auto spansFor = [&](int multiprocessors) {
        const int64_t toFillDevice = multiprocessors * kThreadsPerMultiprocessor / lanes / lines;
        return Spans::of(length, std::max(toFillDevice, ceilDiv(length, kLongestChain * lanes)),
                         kFewestSteps * lanes * packSize);
    };
    const Spans spans = device.traits.tileWithNominalKernels(spansFor, [](const Spans &cut) { return cut.count > 1; });

    const Params sizes{.axis = problem.axis, .spans = spans, .lines = nvidia::divisorOf(lines), .lanes = lanes};
    const nvidia::LaunchShape shape(ceilDiv(lines * spans.count, kThreads / lanes), kThreads);
    const nvidia::Nest nest(problem.lines);
    const char *formula = std::array{"RunningSum", "RunningProduct", "RunningLogSumExp"}.at(problem.formula);
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/reduce/scan/cuda/scan.cuh",
                     .kernels = {fmt::format("scan::scanSpans<scan::{}, {}, {}>", formula,
                                             nvidia::typeName(problem.dtype), nest.capacity())},
                     .result = computeTypeOf(problem.dtype)})[0]; // A fast exponential's error would build up.
    const auto launch = [=](const Pass &pass, Context context) {
        Params params = sizes;
        params.pass = pass;
        kernel.launch(shape, context.stream, &params, nest.data());
    };
    return planInSpans(device, problem, spans.count, {.run = launch});
}

} // namespace
} // namespace infini::scan

BACKEND(scan, Problem, nvidia, planNvidia)
