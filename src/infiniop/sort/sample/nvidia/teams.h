// Launches a team of blocks for each row: see cuda/team.cuh.
#pragma once

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/sort/sample/cuda/params.h"

namespace infini::sample {

class Teams {
public:
    // As many blocks as fill the GPU, if the row has work for them. No result depends on their number.
    Teams(const nvidia::Traits &gpu, int64_t rows, int64_t rowBytes);

    int wanted() const { return wanted_; }
    // Of a kernel whose teams are clusters. Only a run knows its stream, whose part of the GPU may be small.
    nvidia::LaunchShape shapeOf(const nvidia::Kernel &kernel, int64_t rows, bool selects, void *stream) const;

private:
    int wanted_, clustered_;
};

// Finds the first greatest logit of each row.
class GreedyKernels {
public:
    GreedyKernels(const nvidia::Device &device, const Teams &teams, Dtype dtype, int64_t mostRows);

    size_t workspace() const { return workspace_; }
    void launch(const Batch &batch, Context context) const;

private:
    Teams teams_;
    std::vector<nvidia::Kernel> kernels_;
    size_t workspace_;
};

// `count` rows from `first` on.
Batch batchOf(const Layout &layout, Dtype dtype, void *result, const void *logits, int64_t first, int64_t count);

} // namespace infini::sample
