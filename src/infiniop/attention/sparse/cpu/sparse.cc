#include "infiniop/attention/sparse/cpu/kernels.h"
#include "infiniop/devices/cpu/parallel.h"

namespace infini::sparse {
namespace {

// Calls check(args, outer) for each outer item, and then kernel(geometry, args, converter, outer[, inner]) for every
// item, each of which costs about `bytes` of traffic.
template <class Geometry, class Check, class Outer, class... Inner>
PlanFor<Geometry> planItems(const cpu::Device &device, const std::type_identity_t<Geometry> &geometry, Dtype dtype,
                            void (*kernel)(const Geometry &, const typename Geometry::Args &, const cpu::Converter &,
                                           Outer, Inner...),
                            int64_t outer, int inner, int64_t bytes, const Check &check) {
    return {.run = [=, data = cpu::Converter(device.isa, dtype)](const typename Geometry::Args &args,
                                                                 Context /*context*/) {
        for (int64_t i = 0; i < outer; ++i) check(args, static_cast<Outer>(i));
        cpu::parallelFor({outer * inner, cpu::grainFor(bytes + 1)}, [&](int64_t begin, int64_t end, int /*thread*/) {
            for (int64_t i = begin; i < end; ++i)
                kernel(geometry, args, data, static_cast<Outer>(i / inner), static_cast<Inner>(i % inner)...);
        });
    }};
}

PlanFor<IndexerRows> planIndexerRows(const cpu::Device &device, const TypedIndexerRows &p) {
    return planItems(device, p, p.dtype, kernelsFor(device.isa).quantiseRow, p.tokens, p.rowsPerToken(),
                     int64_t{8} * p.headDim, [p](const IndexerRows::Args &args, int64_t token) {
                         if (p.rotated == 0) return;
                         p.positions.require(args.positions[token]);
                         p.slots.require(args.slots[token]);
                     });
}

PlanFor<IndexerLogits> planIndexerLogits(const cpu::Device &device, const IndexerLogits &p) {
    constexpr int kPages = 32; // Of a task
    const auto entries = static_cast<int>(ceilDiv(p.width, kScoredPageSize));
    const int64_t tasks = ceilDiv(entries, kPages);
    const int threads =
        cpu::threadsFor({p.tokens * tasks, cpu::grainFor(int64_t{std::min(entries, kPages)} * (p.heads + 1) * 1024)});
    return {
        .run = [=, score = kernelsFor(device.isa).scorePages](const IndexerLogits::Args &args, Context /*context*/) {
            for (int64_t token = 0; token < p.tokens; ++token) p.check(args, token);
            std::vector<float> scratch(scratchOf(p) * threads); // The operator's C function takes no workspace.
            cpu::forEachTask(p.tokens * tasks, threads, [&](int64_t task, int thread) {
                const int first = static_cast<int>(task % tasks) * kPages;
                score(p, args, task / tasks, first, std::min(first + kPages, entries), &scratch[thread * scratchOf(p)]);
            });
        }};
}

PlanFor<LatentWrite> planLatentWrite(const cpu::Device &device, const LatentWrite &p) {
    return planItems(device, p, kBF16, kernelsFor(device.isa).writeLatent, p.tokens, 1, int64_t{8} * kLatentSize,
                     [p](const LatentWrite::Args &args, int64_t token) { p.slots.require(args.slots[token]); });
}

PlanFor<LatentRead> planLatentRead(const cpu::Device &device, const LatentRead &p) {
    return planItems(device, p, kBF16, kernelsFor(device.isa).readLatents, p.tokens, 1,
                     int64_t{4} * kKeySize * p.listed, [](const LatentRead::Args & /*args*/, int64_t /*token*/) {});
}

PlanFor<Compression> planCompression(const cpu::Device &device, const TypedCompression &p) {
    return planItems(
        device, p, p.dtype, kernelsFor(device.isa).compress, p.blocks.sequences, p.blocksPerSequence(),
        int64_t{4} * kHeadDim * p.blocks.kvHeads * p.blocks.blockSize,
        [p](const Compression::Args &args, int sequence) { p.blocks.check(args.lists, sequence, p.lastOnly); });
}

PlanFor<Selection> planSelection(const cpu::Device &device, const TypedSelection &p) {
    return planItems(device, p, p.dtype, kernelsFor(device.isa).select, p.blocks.sequences, p.heads,
                     int64_t{2} * kHeadDim * p.blocks.mostBlocks(),
                     [p](const Selection::Args &args, int sequence) { p.blocks.check(args.lists, sequence, false); });
}

} // namespace
} // namespace infini::sparse

BACKEND(sparse, TypedIndexerRows, cpu, planIndexerRows)
BACKEND(sparse, IndexerLogits, cpu, planIndexerLogits)
BACKEND(sparse, LatentWrite, cpu, planLatentWrite)
BACKEND(sparse, LatentRead, cpu, planLatentRead)
BACKEND(sparse, TypedCompression, cpu, planCompression)
BACKEND(sparse, TypedSelection, cpu, planSelection)
