#include "infiniop/recurrent/nvidia/chunked.h"

#include "infiniop/devices/nvidia/slots.h"
#include "infiniop/recurrent/cuda/chunks.h"

namespace infini::recurrent {
namespace {

bool takesChunks(const DeltaProblem &p) {
    constexpr int kLeastTokens = 128, kLeastMeanLength = 8, kLargestKeys = 128;
    const Requests &requests = p.requests;
    if (!isHalf(p.dtype) || p.rule == Rule::kRwkv || p.keyDim > kLargestKeys || requests.tokens < kLeastTokens)
        return false;
    if (p.isDecoding || requests.keepsEveryState) return false;
    if (requests.starts.bytes != 0 && requests.tokens / requests.count < kLeastMeanLength) return false;
    const bool isKimi = p.rule == Rule::kKimi;
    if (isKimi && !(p.lowerBound >= kStrongestChunkedDecay && p.lowerBound <= 0)) return false;
    long long all = p.keyDim | p.valueDim | p.biasPitch;
    for (const Strides &strides : {p.out, p.q, p.k, p.v, isKimi ? p.g : Strides{}})
        all |= strides.batch | strides.token | strides.head;
    return all % 8 == 0;
}

} // namespace

bool isAlignedForChunks(Rule rule, const DeltaArgs &args) {
    return nvidia::startPacks(args.out, args.q, args.k, args.v) &&
           (rule != Rule::kKimi || nvidia::startPacks(args.g, args.bias));
}

std::optional<Plan<DeltaArgs>> planChunked(const nvidia::Device &device, const DeltaProblem &p) {
    constexpr int kProducerWarps = 4, kMostStages = 4,
                  kOtherSharedBytes = 2 * kSwizzlePeriod; // For alignment and barriers
    if (!takesChunks(p)) return {};
    const ChunkLayout layout{p.rule, p.keyDim <= 64 ? 64 : 128};
    const int64_t count = Chunks::firstOf(p.requests, p.requests.count, p.requests.tokens);
    const int64_t keyHeads = p.heads / p.group;
    const nvidia::LaunchShape preparing(count * keyHeads * ceilDiv(p.group, Chunks::kHeadsPerWarp), 32);
    WorkspaceLayout workspace;
    const size_t operands = workspace.reserve(count * keyHeads, layout.operandBytes());
    const size_t terms = workspace.reserve(count * p.heads, layout.termBytes());

    // One warpgroup alone on a multiprocessor is quickest through its chunks. Two in a block share their loads.
    const auto blocksOf = [&](int warps) { return p.requests.count * p.heads * ceilDiv(p.valueDim, 16 * warps); };
    const int warps = p.valueDim > 64 && blocksOf(4) > nvidia::kNominalMultiprocessors ? 8 : 4;
    const int stages =
        std::min((device.traits.sharedBytesPerBlock - kOtherSharedBytes) / layout.stageBytes(warps), kMostStages);
    const nvidia::LaunchShape scanning(blocksOf(warps), 32 * (warps + kProducerWarps),
                                       stages * layout.stageBytes(warps) + kSwizzlePeriod);

    const std::string rule =
        fmt::format("recurrent::Rule({}), {}", static_cast<int>(p.rule), nvidia::typeName(p.dtype));
    const nvidia::Kernel prepare =
        device.load({.file = "infiniop/recurrent/cuda/chunk_prepare.cuh",
                     .kernels = {fmt::format("recurrent::prepareChunks<{}, {}, {}>", rule,
                                             nvidia::typeName(p.gateDtype), layout.keyDim)}})[0];
    const nvidia::Kernel scan = device.load(
        {.file = "infiniop/recurrent/cuda/chunk_scan.cuh",
         .kernels = {fmt::format("recurrent::scanChunks<{rule}, {state}, {keyDim}, {warps}, {stages}, {wgmma}>",
                                 fmt::arg("rule", rule), fmt::arg("state", nvidia::typeName(p.stateDtype)),
                                 fmt::arg("keyDim", layout.keyDim), fmt::arg("warps", warps),
                                 fmt::arg("stages", stages), fmt::arg("wgmma", device.traits.wgmma))},
         .architectureSpecific = device.traits.wgmma})[0];
    return Plan<DeltaArgs>{workspace.size(),
                           [=, delta = static_cast<const Delta &>(p)](const DeltaArgs &args, Context context) {
                               char *start = static_cast<char *>(context.workspace);
                               const Chunks chunks{start + operands, start + terms};
                               prepare.launch(preparing, context.stream, &delta, &args, &chunks);
                               scan.launch(scanning, context.stream, &delta, &args, &chunks);
                           }};
}

} // namespace infini::recurrent
