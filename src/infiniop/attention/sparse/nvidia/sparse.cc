#include "infiniop/attention/sparse/sparse.h"

#include "infiniop/attention/nvidia/mla.h"
#include "infiniop/attention/sparse/cuda/params.h"
#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/nest.h"

namespace infini::sparse {
namespace {

// Every kernel takes the geometry and the arguments, and some a divisor too.
template <class Geometry>
PlanFor<Geometry> planKernel(const nvidia::Device &device, const Geometry &geometry, const char *file,
                             const std::string &name, int64_t blocks, int64_t divisor = 1, int64_t sharedBytes = 0) {
    const nvidia::LaunchShape shape(blocks, kThreads, sharedBytes);
    const nvidia::Kernel kernel = device.load(
        {.file = fmt::format("infiniop/attention/sparse/cuda/{}.cuh", file), .kernels = {"sparse::" + name}})[0];
    return {.run = [=, by = nvidia::divisorOf(divisor)](const typename Geometry::Args &args, Context context) {
        kernel.launch(shape, context.stream, &geometry, &args, &by);
    }};
}

PlanFor<IndexerRows> planIndexerRows(const nvidia::Device &device, const TypedIndexerRows &p) {
    const int packs = p.headDim <= kHeadDim ? 1 : (p.headDim <= 2 * kHeadDim ? 2 : IndexerRows::kWidest / kHeadDim);
    return planKernel<IndexerRows>(
        device, p, "indexer",
        fmt::format("quantiseIndexerRows<{}, {}, {}>", nvidia::typeName(p.dtype), packs, p.rotated > 0),
        ceilDiv(p.tokens * p.rowsPerToken(), kThreads / kHeadLanes), p.rowsPerToken());
}

PlanFor<IndexerLogits> planIndexerLogits(const nvidia::Device &device, const IndexerLogits &p) {
    const int64_t blocks = ceilDiv(p.width, int64_t{kScoredPages} * kScoredPageSize);
    return planKernel(device, p, "indexer", "scoreKeys", p.tokens * blocks, blocks,
                      roundUp(p.heads, 8) * (kQueryPitchBytes + 4));
}

PlanFor<LatentWrite> planLatentWrite(const nvidia::Device &device, const LatentWrite &p) {
    return planKernel(device, p, "latent", "writeLatents", ceilDiv(p.tokens, kThreads / 32));
}

PlanFor<SparseMla> planSparseMla(const nvidia::Device &device, const SparseMla &p) {
    const attention::IndexList integers{indexTypeOf(kI32), 1};
    const attention::Geometry geometry{.sequences = static_cast<int>(p.tokens),
                                       .queries = 1,
                                       .pageSize = 1,
                                       .capacity = p.listed,
                                       .kvHeads = 1,
                                       .group = static_cast<int>(p.heads),
                                       .headDim = kKeySize,
                                       .valueDim = kLatentSize,
                                       .out = {p.heads * kLatentSize, kLatentSize},
                                       .q = {p.heads * kKeySize, kKeySize},
                                       .lengths = integers,
                                       .tables = {integers.type, 1, {0, p.slotCount - 1}},
                                       .tablePitch = p.listed,
                                       .scale = p.scale};
    const Plan<attention::Args> mla = attention::planMlaWithGaps(
        device, {geometry, kBF16}, "infiniop/attention/sparse/cuda/mla.cuh", "sparse::RecordLoader");
    return {mla.workspace, [run = mla.run](const SparseMla::Args &args, Context context) {
                run({args.out, args.q, args.cache, args.cache, args.lengths, args.indices}, context);
            }};
}

PlanFor<Compression> planCompression(const nvidia::Device &device, const TypedCompression &p) {
    return planKernel<Compression>(device, p, "blocks", fmt::format("compress<{}>", nvidia::typeName(p.dtype)),
                                   int64_t{p.blocks.sequences} * p.blocksPerSequence() * p.blocks.kvHeads);
}

PlanFor<Selection> planSelection(const nvidia::Device &device, const TypedSelection &p) {
    return planKernel<Selection>(device, p, "blocks", fmt::format("selectBlocks<{}>", nvidia::typeName(p.dtype)),
                                 int64_t{p.blocks.sequences} * p.heads);
}

} // namespace
} // namespace infini::sparse

BACKEND(sparse, TypedIndexerRows, nvidia, planIndexerRows)
BACKEND(sparse, IndexerLogits, nvidia, planIndexerLogits)
BACKEND(sparse, LatentWrite, nvidia, planLatentWrite)
BACKEND(sparse, SparseMla, nvidia, planSparseMla)
BACKEND(sparse, TypedCompression, nvidia, planCompression)
BACKEND(sparse, TypedSelection, nvidia, planSelection)
