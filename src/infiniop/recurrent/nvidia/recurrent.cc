#include "infiniop/recurrent/recurrent.h"

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/slots.h"
#include "infiniop/recurrent/cuda/params.h"
#include "infiniop/recurrent/nvidia/chunked.h"

#include <bit>

namespace infini::recurrent {
namespace {

int lanesFor(int width, int perLane, int least) {
    return std::max(static_cast<int>(std::bit_ceil<uint64_t>(ceilDiv(width, perLane))), least);
}

bool canVectorize(const DeltaProblem &p) {
    long long all = p.keyDim | p.biasPitch;
    for (const Strides &strides : {p.q, p.k, decaysChannels(p.rule) ? p.g : Strides{}})
        all |= strides.batch | strides.token | strides.head;
    for (const StateStrides &strides : {p.initial, p.final})
        all |= strides.slot | strides.head | strides.row | (strides.column != 1 ? 1 : 0);
    return all % 8 == 0;
}

Plan<DeltaArgs> planTokenByToken(const nvidia::Device &device, const DeltaProblem &p, bool vectorizes) {
    // Decoding is bound by memory, and needs more of it in flight. Prefill needs more threads.
    const bool decodes = p.requests.tokens == 1 && p.requests.starts.bytes == 0 && !p.requests.keepsEveryState;
    const int rows = decodes ? 4 : 2;
    const int lanes = lanesFor(p.keyDim, kKeysPerLane, 4);
    const nvidia::LaunchShape shape(p.requests.count * p.heads * ceilDiv(p.valueDim, kThreads / lanes * rows),
                                    kThreads);
    const char *type = nvidia::typeName(p.dtype);
    nvidia::ModuleSpec module{.file = "infiniop/recurrent/cuda/delta.cuh"};
    for (const bool vectorized : {false, vectorizes}) {
        module.kernels.push_back(fmt::format(
            "recurrent::{kernel}<recurrent::Rule({rule}), {data}, {state}, {gate}, {lanes}, {rows}, {vectorized}{keeps}>",
            fmt::arg("kernel", decodes ? "deltaDecode" : "deltaPrefill"), fmt::arg("rule", static_cast<int>(p.rule)),
            fmt::arg("data", type), fmt::arg("state", nvidia::typeName(p.stateDtype)),
            fmt::arg("gate", nvidia::typeName(p.gateDtype)), fmt::arg("lanes", lanes), fmt::arg("rows", rows),
            fmt::arg("vectorized", vectorized), fmt::arg("keeps", p.requests.keepsEveryState ? ", true" : "")));
    }
    return {.run = [shape, kernels = device.load(module), delta = static_cast<const Delta &>(p)](const DeltaArgs &args,
                                                                                                 Context context) {
        const bool aligned = nvidia::startPacks(args.initial, args.final, args.q, args.k) &&
                             (!decaysChannels(delta.rule) || nvidia::startPacks(args.g, args.bias));
        kernels[aligned ? 1 : 0].launch(shape, context.stream, &delta, &args);
    }};
}

Plan<DeltaArgs> planDeltaRule(const nvidia::Device &device, const DeltaProblem &p) {
    std::optional<Plan<DeltaArgs>> chunked = planChunked(device, p);
    if (!chunked) return planTokenByToken(device, p, canVectorize(p));
    return {chunked->workspace, [aligned = std::move(chunked->run), misaligned = planTokenByToken(device, p, false).run,
                                 rule = p.rule](const DeltaArgs &args, Context context) {
                (isAlignedForChunks(rule, args) ? aligned : misaligned)(args, context);
            }};
}

Plan<ConvolutionArgs> planConvolution(const nvidia::Device &device, const ConvolutionProblem &p) {
    constexpr int64_t kBlocksPerMultiprocessor = 16;
    const int64_t runs = ceilDiv(std::max(p.requests.tokens - (p.taps - 1), 0), kTokensPerThread);
    const int64_t blocks = p.requests.count * ceilDiv(p.channels, kThreads * kPackBytes / sizeOf(p.dtype));
    const auto slices = static_cast<unsigned>(
        std::min(runs, ceilDiv(kBlocksPerMultiprocessor * device.traits.multiprocessors, blocks)));
    const nvidia::LaunchShape starts(p.requests.count * ceilDiv(p.channels, kThreads), kThreads);
    const nvidia::LaunchShape rest(blocks * slices, kThreads);
    const auto named = [&](const char *kernel) {
        return fmt::format("recurrent::{}<{}, {}>", kernel, nvidia::typeName(p.dtype), p.taps);
    };
    const auto kernels = device.load({.file = "infiniop/recurrent/cuda/convolution.cuh",
                                      .kernels = {named("convolveStarts"), named("convolveRuns")}});
    return {
        .run = [=, convolution = static_cast<const Convolution &>(p)](const ConvolutionArgs &args, Context context) {
            kernels[0].launch(starts, context.stream, &convolution, &args);
            if (slices > 0) kernels[1].launch(rest, context.stream, &convolution, &args, &slices);
        }};
}

Plan<ScanArgs> planScan(const nvidia::Device &device, const ScanProblem &p) {
    const int lanes = lanesFor(p.size, kStatesPerLane, 4);
    constexpr int kShortTile = 8, kLongTile = 32;
    const int tile = p.requests.tokens <= kShortTile ? std::max(kShortTile, lanes) : kLongTile;
    const nvidia::LaunchShape shape(p.requests.count * ceilDiv(p.channels, kThreads / lanes), kThreads);
    const nvidia::Kernel kernel = device.load(
        {.file = "infiniop/recurrent/cuda/scan.cuh",
         .kernels = {fmt::format("recurrent::selectiveScan<{}, {}, {}>", nvidia::typeName(p.dtype), lanes, tile)},
         .result = p.dtype})[0];
    return {.run = [=, scan = static_cast<const Scan &>(p)](const ScanArgs &args, Context context) {
        kernel.launch(shape, context.stream, &scan, &args);
    }};
}

} // namespace
} // namespace infini::recurrent

BACKEND(recurrent, DeltaProblem, nvidia, planDeltaRule)
BACKEND(recurrent, ConvolutionProblem, nvidia, planConvolution)
BACKEND(recurrent, ScanProblem, nvidia, planScan)
