#include "infiniop/sort/sample/sample.h"

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/sort/sample/cuda/params.h"

#include <bit>

namespace infini::sample {
namespace {

// The scalars travel as kernel parameters, so that a captured graph keeps them. Returns the steps that they need.
int takeChoices(Params &params, const Args &args, int64_t firstRow, int rows, int digits) {
    int steps = 0;
    for (int row = 0; row < rows; ++row) {
        const Choice choice = params.choices[row] = args.choice(firstRow + row, params.layout.vocabulary);
        if (!choice.isGreedy()) steps = std::max(steps, choice.topK > 0 ? 2 * digits - 1 : digits);
    }
    return steps;
}

Plan<Args> planNvidia(const nvidia::Device &device, const Problem &problem) {
    constexpr int kMostWeightBits = 40;
    const int64_t chunkSize = roundUp(ceilDiv(problem.vocabulary, kMaxChunks), kTileSize);
    const Params sizes{.layout = problem,
                       .chunkSize = chunkSize,
                       .chunks = static_cast<int>(ceilDiv(problem.vocabulary, chunkSize)),
                       .weightBits =
                           std::min(kMostWeightBits,
                                    63 - static_cast<int>(std::bit_width(static_cast<uint64_t>(problem.vocabulary))))};
    const auto named = [&](const char *kernel) {
        return fmt::format("sample::{}<{}>", kernel, nvidia::typeName(problem.dtype));
    };
    const std::vector<nvidia::Kernel> kernels =
        device.load({.file = "infiniop/sort/sample/cuda/sample.cuh",
                     .kernels = {named("findMaxima"), named("countDigits"), named("finish")}});

    const int64_t rowsAtOnce = std::min<int64_t>(problem.rows, kRowsPerLaunch);
    WorkspaceLayout layout;
    layout.reserve(rowsAtOnce, sizeof(RowScratch));
    const size_t countsOffset = layout.reserve(rowsAtOnce * sizes.chunks * kBins, sizeof(unsigned));
    const int elementBytes = sizeOf(problem.dtype);

    return {layout.size(), [=](const Args &args, Context context) {
                for (int64_t first = 0; first < problem.rows; first += kRowsPerLaunch) {
                    const int rows = static_cast<int>(std::min<int64_t>(rowsAtOnce, problem.rows - first));
                    Params params = sizes;
                    params.result = advance(args.result, first * problem.resultStride * problem.resultType.bytes);
                    params.logits = advance(args.logits, first * problem.pitch * elementBytes);
                    params.scratch = static_cast<RowScratch *>(context.workspace);
                    params.lastCounts = static_cast<unsigned *>(context.from(countsOffset).workspace);
                    params.steps = takeChoices(params, args, first, rows, 8 * elementBytes / kDigitBits);
                    const nvidia::LaunchShape chunks(int64_t{rows} * params.chunks, kThreads);
                    kernels[0].launch(chunks, context.stream, &params);
                    for (; params.step < params.steps; ++params.step)
                        kernels[1].launch(chunks, context.stream, &params);
                    kernels[2].launch({rows, kThreads}, context.stream, &params);
                }
            }};
}

} // namespace
} // namespace infini::sample

BACKEND(sample, Problem, nvidia, planNvidia)
