#pragma once

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/sort/radix/cuda/params.h"

namespace infini::sort {

// Lists of Entry<Word> of one length, end to end in the workspace, and their sort by the low bits of the keys.
class GpuLists {
public:
    // With no `keyBits` the lists stay as they are.
    GpuLists(const nvidia::Device &device, Dtype word, int64_t lists, int64_t length, int keyBits,
             WorkspaceLayout &layout);

    void *unsorted(Context context) const { return context.from(offsets_[0]).workspace; }
    // Returns where the sorted lists are.
    void *sort(Context context) const;

private:
    Spans spans_;
    nvidia::LaunchShape shape_;
    int keyBits_;
    size_t offsets_[2] = {};
    size_t countsOffset_ = 0;
    std::vector<nvidia::Kernel> kernels_;
};

} // namespace infini::sort
