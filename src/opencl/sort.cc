#include "plan.h"

#include <algorithm>

namespace infini::opencl {

Plan planSort(const Planner &planner, int64_t rows, int64_t length) {
    constexpr int64_t kRun = 16;
    const auto program = planner.program("sort", fmt::format("RUN={}L", kRun), sources::sort);
    const int64_t elements = rows * length, longestSpan = planner.traits.group == 1 ? 4096 : 8;
    int merges = 0;
    while (kRun << merges < length) ++merges;
    return {
        [=](const Run &run) {
            // The passes alternate between two pairs of buffers, and end in the caller's.
            auto *const spare = reinterpret_cast<int64_t *>(run.workspace);
            void *const positions[] = {run.data[0], spare + elements}, *const keys[] = {spare, spare + 2 * elements};
            const void *oldPositions = nullptr, *oldKeys = run.data[1];
            for (int pass = 0; pass <= merges; ++pass) {
                const int side = (merges - pass) % 2;
                const int64_t width = pass > 0 ? kRun << (pass - 1) : 0, span = std::min(kRun << pass, longestSpan);
                program->launch(run.stream, rows * ceilDiv(length, span), positions[side], keys[side], oldPositions,
                                oldKeys, rows, length, width, span);
                oldPositions = positions[side];
                oldKeys = keys[side];
            }
        },
        static_cast<size_t>(elements) * sizeof(int64_t) * (merges > 0 ? 3 : 1)};
}

} // namespace infini::opencl
