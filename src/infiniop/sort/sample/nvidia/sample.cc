#include "infiniop/sort/sample/sample.h"

#include "infiniop/sort/sample/nvidia/teams.h"

namespace infini::sample {
namespace {

// The scalars travel as kernel parameters, so that a captured graph keeps them.
Plan<Args> planNvidia(const nvidia::Device &device, const Problem &problem) {
    const int64_t rowsAtOnce = std::min<int64_t>(problem.rows, kRowsPerLaunch);
    const Teams teams(device.traits, rowsAtOnce, problem.vocabulary * sizeOf(problem.dtype));
    const GreedyKernels greedy(device, teams, problem.dtype, rowsAtOnce);
    const nvidia::Kernel pick =
        device.load({.file = "infiniop/sort/sample/cuda/sample.cuh",
                     .kernels = {fmt::format("sample::pickTokens<{}>", nvidia::typeName(problem.dtype))}})[0];

    return {greedy.workspace(), [=](const Args &args, Context context) {
                for (int64_t first = 0; first < problem.rows; first += rowsAtOnce) {
                    PickParams params{batchOf(problem, problem.dtype, args.result, args.logits, first, rowsAtOnce)};
                    const int64_t rows = params.batch.layout.rows;
                    for (int64_t row = 0; row < rows; ++row)
                        params.choices[row] = args.choice(first + row, problem.vocabulary);
                    if (std::all_of(params.choices, params.choices + rows, std::mem_fn(&Choice::isGreedy))) {
                        greedy.launch(params.batch, context);
                        continue;
                    }
                    const nvidia::LaunchShape shape = teams.shapeOf(pick, rows, true, context.stream);
                    params.batch.team = static_cast<int>(shape.cluster);
                    pick.launch(shape, context.stream, &params);
                }
            }};
}

} // namespace
} // namespace infini::sample

BACKEND(sample, Problem, nvidia, planNvidia)
