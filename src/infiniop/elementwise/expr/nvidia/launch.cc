#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/nest.h"
#include "infiniop/elementwise/expr/cuda/params.h"
#include "infiniop/elementwise/expr/nvidia/generate.h"

#include <bit>

namespace infini::expr {
namespace {

// The faster functions are good enough where only 16-bit results are kept. A few have no more digits than that, so
// nothing that could cancel them may follow.
Dtype precisionOf(const Problem &problem) {
    constexpr std::string_view kCoarse[] = {"gelu", "tanhshrink", "binary_cross_entropy_with_logits"};
    std::vector<bool> isCoarse;
    for (const Step &step : problem.steps) {
        const std::string_view name = step.formula != nullptr ? step.formula->name : "";
        const bool follows = std::ranges::any_of(step.inputs, [&](int input) { return isCoarse[input]; });
        if (follows && step.kind != Step::kConvert && name != "mul") return kF32;
        isCoarse.push_back(follows || std::ranges::count(kCoarse, name) > 0);
    }
    const auto isKeptInHalves = [&](int result) { return isHalf(problem.steps[result].dtype); };
    return std::ranges::all_of(problem.results, isKeptInHalves) ? kF16 : kF32;
}

struct Variant {
    std::string kernel;
    Divisor chunksPerRow;
    nvidia::LaunchShape shape;
    int rowThreads = 1, rowsPerBlock = 1;
};

// The tensors whose rows start at the same place in a pack as the first output's, if all tensors start at a pack.
unsigned tensorsInStep(const Problem &problem) {
    const int64_t chunkSize = chunkSizeOf(problem);
    if (problem.row.strides[0] != 1 || chunkSize * sizeOf(problem.steps[problem.results[0]].dtype) != kPackBytes)
        return 0;
    unsigned tensors = 0;
    for (int i = 0; i < problem.rows.operands(); ++i) {
        const auto agrees = [&](const Loop::Dim &dim) { return (dim.strides[i] - dim.strides[0]) % chunkSize == 0; };
        if (problem.row.strides[i] == 1 && std::ranges::all_of(problem.rows.dims(), agrees)) tensors |= 1U << i;
    }
    return tensors;
}

// Without `aligned` and `inStep`, a variant takes any pointers. If it is only the `fallback`, it is kept quick to
// compile.
Variant variantOf(const Problem &problem, int capacity, bool aligned, unsigned inStep, bool fallback) {
    const int64_t chunkSize = chunkSizeOf(problem);
    const int64_t rows = problem.rows.count();
    // A row that starts inside a pack may need one more chunk.
    const int64_t chunks = std::max<int64_t>(ceilDiv(problem.row.extent + (aligned ? 0 : chunkSize - 1), chunkSize), 1);
    if (problem.lastPass == 0) {
        return {fmt::format("expr::mapChunks<expr::Body, {}, {}>", aligned, capacity),
                nvidia::divisorOf(chunks),
                {ceilDiv(rows * chunks, kBlockThreads * kChunksInFlight), kBlockThreads}};
    }
    // A kernel serves every width that it can hold: only the number of threads follows the row.
    constexpr int64_t kUsualChunks = 4;
    constexpr int64_t kMostChunksHeld = 8;
    constexpr int64_t kFewChunks = 1 << 16;
    const int64_t inner = aligned ? chunks : std::max<int64_t>(chunks - kEndChunks, 0);
    const bool holds = !fallback && inner <= kMostChunksHeld * kMostRowThreads;
    const int64_t each = holds && inner > kUsualChunks * kMostRowThreads ? kMostChunksHeld : kUsualChunks;
    // Few rows are bound by latency, which is least with a thread for each chunk.
    const bool spreads = aligned && !fallback && rows * chunks <= kFewChunks;
    const auto wanted = static_cast<unsigned>(
        std::clamp<int64_t>(ceilDiv(inner, spreads ? 1 : each), aligned ? 4 : 8, kMostRowThreads));
    const auto threads = static_cast<int>(wanted <= 32 ? std::bit_ceil(wanted) : roundUp(wanted, 32));
    const int64_t atATime = fallback ? 1 : each + (holds && !aligned ? 1 : 0);
    const int rowsPerBlock = threads <= 32 ? kBlockThreads / threads : 1;
    return {fmt::format("expr::reduceChunks<expr::Body, {}, {}, {}, {}, {}>", atATime, holds, aligned,
                        holds ? inStep : 0, capacity),
            nvidia::divisorOf(chunks),
            {ceilDiv(rows, rowsPerBlock), threads * rowsPerBlock},
            threads,
            rowsPerBlock};
}

// Registers do not hold enough rows to keep memory busy.
int rowsAheadFor(const nvidia::Traits &gpu, const Problem &problem) {
    int64_t rowBytes = 0;
    for (const Step &step : problem.steps)
        rowBytes += isStreamed(problem, step) ? problem.row.extent * sizeOf(step.dtype) : 0;
    constexpr int64_t kLeastRowBytes = 4096; // Shorter rows lose more by the requests than they gain.
    return rowBytes >= kLeastRowBytes ? static_cast<int>(gpu.l2Bytes / 10 / rowBytes) : 0;
}

PlanFor<Problem> planNvidia(const nvidia::Device &device, const Problem &problem) {
    const int64_t chunkSize = chunkSizeOf(problem);
    std::vector<int> denseTensors;
    bool layoutIsAligned = problem.row.extent > 0 && problem.row.extent % chunkSize == 0;
    for (int i = 0; i < problem.rows.operands(); ++i) {
        if (problem.row.strides[i] != 1) continue;
        denseTensors.push_back(i);
        layoutIsAligned = layoutIsAligned && nvidia::keepsAlignment(problem.rows, i, chunkSize);
    }
    const nvidia::Nest nest(problem.rows);
    const std::array variants{
        variantOf(problem, nest.capacity(), layoutIsAligned, layoutIsAligned ? 0 : tensorsInStep(problem), false),
        variantOf(problem, nest.capacity(), false, 0, layoutIsAligned)};
    const std::vector<nvidia::Kernel> kernels = device.load({.file = "infiniop/elementwise/expr/cuda/kernels.cuh",
                                                             .kernels = {variants[0].kernel, variants[1].kernel},
                                                             .result = precisionOf(problem),
                                                             .generated = generateBody(problem)});

    Params sizes{
        .rows = problem.rows.count(), .width = problem.row.extent, .rowsAhead = rowsAheadFor(device.traits, problem)};
    std::ranges::copy(problem.row.strides, sizes.strides);
    return {.run = [=](const Args &args, Context context) {
        const size_t which =
            std::ranges::all_of(denseTensors, [&](int i) { return isAligned(args.data[i], kPackBytes); }) ? 0 : 1;
        Params params = sizes;
        params.args = args;
        std::ranges::copy(args.scalars, params.narrowScalars);
        params.chunksPerRow = variants[which].chunksPerRow;
        params.rowThreads = variants[which].rowThreads;
        params.rowThreadBits = static_cast<int>(std::bit_width(static_cast<unsigned>(params.rowThreads - 1)));
        params.rowsPerBlock = variants[which].rowsPerBlock;
        kernels[which].launch(variants[which].shape, context.stream, &params, nest.data());
    }};
}

} // namespace
} // namespace infini::expr

BACKEND(expr, Pointwise, nvidia, planNvidia)
BACKEND(expr, RowWise, nvidia, planNvidia)
