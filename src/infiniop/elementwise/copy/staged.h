#pragma once

#include "infiniop/elementwise/copy/copy.h"

namespace infini::copy {

// An input as a kernel sees it: itself if its layout is usable, or else a dense copy in the workspace.
class StagedInput {
public:
    StagedInput(const Device &device, const Tensor &original, bool usable, WorkspaceLayout &layout);
    // For a kernel that follows the first stride: what is broadcast over the batches is copied once.
    static StagedInput ofBatches(const Device &device, const Tensor &original, bool usable, WorkspaceLayout &layout);

    // Returns the address of `tensor`.
    const void *prepare(const void *data, Context context) const;

    Tensor tensor;

private:
    std::optional<size_t> offset_;
    PlanFor<Copy> copy_;
};

// The same for an output.
class StagedOutput {
public:
    StagedOutput(const Device &device, const Tensor &original, bool usable, WorkspaceLayout &layout);

    // The address of `tensor`.
    void *target(void *data, Context context) const { return offset_ ? context.from(*offset_).workspace : data; }
    // Follows the kernel.
    void deliver(void *data, Context context) const;

    Tensor tensor;

private:
    std::optional<size_t> offset_;
    PlanFor<Copy> copy_;
};

} // namespace infini::copy
