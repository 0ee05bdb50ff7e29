#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/recurrent/cpu/kernels.h"

namespace infini::recurrent {
namespace {

// For tasks that each touch this many elements of state, once for each token.
int threadsFor(const Requests &requests, int64_t tasksOfRequest, int64_t elements) {
    const int64_t tokens =
        std::max<int64_t>(requests.starts.bytes != 0 ? requests.tokens / requests.count : requests.tokens, 1);
    return cpu::threadsFor({requests.count * tasksOfRequest, cpu::grainFor(4 * elements * tokens)});
}

void checkRequests(const Requests &requests, const Indices &indices) {
    for (int64_t r = 0; r < requests.count; ++r) {
        requests.check(indices, r);
        if (!requests.keepsEveryState) continue;
        const Request request = requests.at(indices, r);
        for (int t = 0; t < request.length; ++t) requests.slotAfter(indices, request, t);
    }
}

Plan<DeltaArgs> planDeltaRule(const cpu::Device &device, const DeltaProblem &p) {
    const Converters convert{{device.isa, p.dtype}, {device.isa, p.stateDtype}, {device.isa, p.gateDtype}};
    const int threads = threadsFor(p.requests, p.heads, int64_t{p.keyDim} * p.valueDim);
    return {sizeof(float) * scratchOf(p) * threads,
            [=, kernel = deltaKernelFor(device.isa)](const DeltaArgs &args, Context context) {
                checkRequests(p.requests, args.indices);
                cpu::forEachTask(p.requests.count * p.heads, threads, [&](int64_t task, int thread) {
                    kernel(p, args, convert, task / p.heads, static_cast<int>(task % p.heads),
                           static_cast<float *>(context.workspace) + thread * scratchOf(p));
                });
            }};
}

Plan<ConvolutionArgs> planConvolution(const cpu::Device &device, const ConvolutionProblem &p) {
    constexpr int64_t kRequests = 16; // That share the transposing of the weights.
    const int64_t across = ceilDiv(p.channels, kConvolvedChannels);
    const int threads = threadsFor(p.requests, across, int64_t{kConvolvedChannels} * p.taps);
    return {.run = [=, kernels = kernelsFor(device.isa),
                    data = cpu::Converter(device.isa, p.dtype)](const ConvolutionArgs &args, Context /*context*/) {
        checkRequests(p.requests, args.indices);
        cpu::forEachTask(ceilDiv(p.requests.count, kRequests) * across, threads, [&](int64_t task, int /*thread*/) {
            const int64_t begin = task / across * kRequests;
            kernels.convolve(p, args, data, static_cast<int>(task % across) * kConvolvedChannels, begin,
                             std::min<int64_t>(begin + kRequests, p.requests.count));
        });
    }};
}

Plan<ScanArgs> planScan(const cpu::Device &device, const ScanProblem &p) {
    const Converters convert{{device.isa, p.dtype}, {device.isa, kF32}, {device.isa, p.dtype}};
    const int64_t across = ceilDiv(p.channels, kScannedChannels);
    const int threads = threadsFor(p.requests, across, int64_t{8} * kScannedChannels * p.size);
    return {.run = [=, kernels = kernelsFor(device.isa)](const ScanArgs &args, Context /*context*/) {
        cpu::forEachTask(p.requests.count * across, threads, [&](int64_t task, int /*thread*/) {
            kernels.scan(p, args, convert, task / across, static_cast<int>(task % across) * kScannedChannels);
        });
    }};
}

} // namespace
} // namespace infini::recurrent

BACKEND(recurrent, DeltaProblem, cpu, planDeltaRule)
BACKEND(recurrent, ConvolutionProblem, cpu, planConvolution)
BACKEND(recurrent, ScanProblem, cpu, planScan)
