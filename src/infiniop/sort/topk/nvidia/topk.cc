#include "infiniop/sort/topk/topk.h"

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/nest.h"
#include "infiniop/elementwise/copy/copy.h"
#include "infiniop/sort/radix/sort.h"
#include "infiniop/sort/topk/cuda/params.h"

#include <utility>

namespace infini::topk {
namespace {

constexpr int64_t kLongestInRegisters = int64_t{kMostThreads} * kItems;

struct Transfer {
    void *kept;
    const void *source;
};

// `types` are the first arguments of a kernel's template.
Plan<Transfer> planInRegisters(const nvidia::Device &device, const Params &sizes, const nvidia::Nest &rows,
                               const std::string &types) {
    constexpr int kFewItems = 4;
    const Spans &chunks = sizes.round.chunks;
    const bool inWarp = chunks.size <= 32 * kItems;
    const nvidia::LaunchShape shape =
        inWarp
            ? nvidia::LaunchShape(ceilDiv(sizes.rows, kThreads / 32), kThreads)
            : nvidia::LaunchShape(sizes.rows * chunks.count, 32 * static_cast<int>(ceilDiv(chunks.size, 32 * kItems)));
    const int held = chunks.size <= 32 * kFewItems ? kFewItems : kItems;
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/sort/topk/cuda/chunks.cuh",
                     .kernels = {fmt::format("topk::keepBest<{}, {}, {}>", types, held, inWarp)}})[0];
    return {.run = [=](const Transfer &transfer, Context context) {
        Params params = sizes;
        params.kept = transfer.kept;
        params.source = transfer.source;
        kernel.launch(shape, context.stream, &params, rows.data());
    }};
}

Plan<Transfer> planRadixSelect(const nvidia::Device &device, const Params &sizes, const nvidia::Nest &rows,
                               const std::string &types) {
    constexpr int64_t kBlocksPerMultiprocessor = 8;
    const Spans spans = Spans::of(sizes.round.chunks.length,
                                  ceilDiv(kBlocksPerMultiprocessor * device.traits.multiprocessors, sizes.rows),
                                  int64_t{kThreads} * kItems);
    const nvidia::LaunchShape shape(sizes.rows * spans.count, kThreads);
    const auto named = [&](const char *kernel) { return fmt::format("topk::{}<{}>", kernel, types); };
    const std::vector<nvidia::Kernel> kernels =
        device.load({.file = "infiniop/sort/topk/cuda/radix_select.cuh",
                     .kernels = {named("countDigits"), named("tallySpans"), named("keepInSpans")}});

    const int digits = sizes.order.bits / sort::kDigitBits;
    const Tensor histograms = Tensor::dense(kI64, Dims{sizes.rows, digits, sort::kBins});
    const auto clear = copy::planFill(device, histograms);
    WorkspaceLayout layout;
    layout.reserve(histograms.denseBytes());
    const size_t talliesOffset = layout.reserve(shape.blocks, sizeof(Tally));
    return {layout.size(), [=](const Transfer &transfer, Context context) {
                Params params = sizes;
                params.kept = transfer.kept;
                params.source = transfer.source;
                params.spans = spans;
                params.histograms = static_cast<unsigned long long *>(context.workspace);
                params.tallies = static_cast<Tally *>(context.from(talliesOffset).workspace);
                clear.run({params.histograms, 0}, context);
                for (; params.knownDigits < digits; ++params.knownDigits)
                    kernels[0].launch(shape, context.stream, &params, rows.data());
                kernels[1].launch(shape, context.stream, &params, rows.data());
                kernels[2].launch(shape, context.stream, &params, rows.data());
            }};
}

Plan<Args> planNvidia(const nvidia::Device &device, const Problem &problem) {
    const nvidia::Nest rows(problem.rows);
    const Dtype word = wordOfSize(problem.wordBytes());
    const std::string ofElements = fmt::format("{}, {}, {}", wordOfSize(problem.elementBytes()), word, rows.capacity());
    const std::string ofEntries = fmt::format("sort::Entry<{0}>, {0}, {1}", word, rows.capacity());

    PlanBuilder<Args> plan(device);
    Buffer kept = plan.argument(plan.args.x, Tensor{problem.dtype});
    const int64_t chunkSize = problem.k <= 256 ? kLongestInRegisters / 4 : kLongestInRegisters;
    const std::vector<Round> rounds = problem.rounds(chunkSize, kLongestInRegisters);
    for (const Round &round : rounds) {
        const Params sizes{.order = problem.order, .round = round, .rows = problem.rows.count()};
        const auto planRound = round.chunks.size <= kLongestInRegisters ? planInRegisters : planRadixSelect;
        const Buffer source = std::exchange(kept, plan.temporary(word, {sizes.rows, round.kept(), 2}));
        plan.add(planRound(device, sizes, rows, &round == &rounds.front() ? ofElements : ofEntries), kept, source);
    }

    const int64_t perRow = rounds.back().kept();
    const DeliveryParams delivery{.results = problem.results,
                                  .perRow = nvidia::divisorOf(perRow),
                                  .count = problem.rows.count() * perRow,
                                  .isSorted = perRow > sort::kMostRanked};
    if (delivery.isSorted) kept = sort::radixSort(kept, problem.order.bits);
    const nvidia::LaunchShape shape(ceilDiv(delivery.count, kThreads), kThreads);
    const nvidia::Kernel kernel = device.load(
        {.file = "infiniop/sort/topk/cuda/chunks.cuh", .kernels = {fmt::format("topk::deliver<{}>", ofElements)}})[0];
    const auto deliver = [=](const DeliveryParams &params, Context context) {
        kernel.launch(shape, context.stream, &params, rows.data());
    };
    const auto bind = [delivery](const Args &args, const void *entries) {
        DeliveryParams params = delivery;
        params.args = args;
        params.entries = entries;
        return params;
    };
    plan.add(Plan<DeliveryParams>{.run = deliver}, bind, kept);
    return plan.finish();
}

} // namespace
} // namespace infini::topk

BACKEND(topk, Problem, nvidia, planNvidia)
