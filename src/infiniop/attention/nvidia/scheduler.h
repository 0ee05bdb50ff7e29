// Launches the kernels of cuda/scheduler.cuh around a prefill, where the shapes leave room for them to help.
#pragma once

#include "infiniop/attention/nvidia/plans.h"

namespace infini::attention {

class TileScheduler {
public:
    struct Tiling {
        int rows, keys, valueDim;
        int headsTogether;
        bool isPersistent; // Whether the prefill's blocks claim work tiles.
    };

    TileScheduler(const nvidia::Device &device, const Problem &problem, const Tiling &tiling);

    size_t workspace() const { return workspace_; }
    // At most.
    int64_t workTiles() const { return schedule_.workTiles; }

    TileSchedule prepare(const Params &params, Context context) const;
    void combine(const Params &params, const TileSchedule &schedule, Context context) const;

private:
    TileSchedule schedule_{};
    int64_t mostPartials_ = 0;
    bool followsDecode_, prepares_ = false, orders_ = false;
    size_t orderOffset_ = 0, recordsOffset_ = 0, partialsOffset_ = 0, workspace_ = 0;
    std::vector<nvidia::Kernel> kernels_;
};

} // namespace infini::attention
