#include "infiniop/sort/sample/nvidia/teams.h"

#include "infiniop/devices/nvidia/cuda/divisor.h"

#include <bit>

namespace infini::sample {

Teams::Teams(const nvidia::Traits &gpu, int64_t rows, int64_t rowBytes) {
    constexpr int64_t kLeastBytes = int64_t{kThreads} * kPackBytes;
    wanted_ = static_cast<int>(std::bit_floor<uint64_t>(
        std::clamp<int64_t>(std::min(gpu.multiprocessors / rows, rowBytes / kLeastBytes), 1, kMaxTeam)));
    // A cluster lies within one GPC, so large ones cannot fill every multiprocessor, and some would wait for a second
    // wave.
    while (wanted_ > 2 && 4 * rows * wanted_ > int64_t{3} * gpu.multiprocessors) wanted_ /= 2;
    clustered_ = std::min(wanted_, gpu.largestCluster);
}

nvidia::LaunchShape Teams::shapeOf(const nvidia::Kernel &kernel, int64_t rows, bool selects, void *stream) const {
    for (int team = clustered_; team > 1; team /= 2) {
        const nvidia::LaunchShape shape(rows * team, kThreads, selects ? kRingBytes + 2 * kListBytes : 0, team);
        if (kernel.fits(shape, stream)) return shape;
    }
    return {rows, kThreads, selects ? kRingBytes + kListBytes : 0};
}

GreedyKernels::GreedyKernels(const nvidia::Device &device, const Teams &teams, Dtype dtype, int64_t mostRows)
    : teams_(teams),
      kernels_(device.load({.file = "infiniop/sort/sample/cuda/greedy.cuh",
                            .kernels = {fmt::format("sample::findMaxima<{}>", nvidia::typeName(dtype)),
                                        fmt::format("sample::mergeMaxima<{}>", nvidia::typeName(dtype))}})),
      // RandomSample's batch form refuses a null workspace, so there is always one.
      workspace_((teams.wanted() > 1 ? mostRows * teams.wanted() : 1) * kWarps * kMaximumBytes) {}

void GreedyKernels::launch(const Batch &batch, Context context) const {
    const int64_t rows = batch.layout.rows;
    GreedyParams params{batch, nullptr};
    params.batch.team = teams_.wanted();
    const nvidia::LaunchShape clusters = teams_.shapeOf(kernels_[0], rows, false, context.stream);
    if (static_cast<int>(clusters.cluster) == teams_.wanted())
        return kernels_[0].launch(clusters, context.stream, &params);
    params.maxima = context.workspace;
    kernels_[0].launch({rows * teams_.wanted(), kThreads}, context.stream, &params);
    kernels_[1].launch({rows, 32}, context.stream, &params);
}

Batch batchOf(const Layout &layout, Dtype dtype, void *result, const void *logits, int64_t first, int64_t count) {
    Batch batch{.result = advance(result, first * layout.resultStride * layout.resultType.bytes),
                .logits = advance(logits, first * layout.pitch * sizeOf(dtype)),
                .layout = layout};
    batch.layout.rows = std::min<int64_t>(count, layout.rows - first);
    return batch;
}

} // namespace infini::sample
