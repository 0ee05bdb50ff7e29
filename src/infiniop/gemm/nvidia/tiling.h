// Plans what cuda/scheduler.cuh and cuda/output.cuh do, for any kernel that is built on them.
#pragma once

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/gemm/cuda/tiles.h"

namespace infini::gemm {

Element elementOf(Dtype dtype);
// ModuleSpec::result for a kernel with this epilogue.
Dtype precisionOf(const Output &output);
// Completes it for a run. The residual and the scale may be null.
Output outputAt(Output output, void *y, const void *residual, const void *scale);

// What a kernel with that 16-bit type writes, if y and the residual start at whole packs.
OutputForm formOf(const Tiling &tiling, Dtype half);

// What a kernel's tiles may be, and what a step of K costs.
struct TileLimits {
    int leastRows, mostRows, rowUnit;
    int places;
    int steps;
    int weightBytes, bytesPerRow; // That a tile loads in a step.
    double cyclesPerRow;          // On the tensor cores.
    bool pairs = false;           // Whether two blocks of a cluster can share their rows.
    bool splits = true;
};

// The tiles' height and the splits of K that should take least time.
Schedule scheduleOf(const nvidia::Device &device, const Tiling &tiling, const TileLimits &limits);
// Of a persistent grid, of which a multiprocessor holds `resident`.
int64_t blocksOf(const nvidia::Device &device, const Tiling &tiling, int resident = 1);

// With split-K, sends a kernel's sums to the workspace, and launches another that finishes them.
class SplitK {
public:
    SplitK(const nvidia::Device &device, const Tiling &tiling);

    size_t workspace() const { return sizeof(float) * partials_.splitStride * splits_; }

    // launch() reads the tiling.
    template <class Launch> void run(Tiling &tiling, Context context, const Launch &launch) const {
        if (splits_ == 1) return launch();
        const Output output = tiling.output;
        tiling.output = outputAt(partials_, context.workspace, nullptr, nullptr);
        launch();
        kernel_.launch(shape_, context.stream, &output, &tiling.output, &tiling.rows.count, &splits_);
    }

private:
    int splits_;
    Output partials_{};
    nvidia::LaunchShape shape_{0, 0};
    nvidia::Kernel kernel_;
};

} // namespace infini::gemm
