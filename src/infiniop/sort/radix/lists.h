// A stable radix sort of lists of entries, for back ends whose kernels write and read the entries themselves.
#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/dtype.h"
#include "infiniop/sort/radix/entry-device.h"

namespace infini::sort {

// A stable sort by one digit of the keys. The lists of Entry<Word> have one length, and lie end to end.
struct RadixPass {
    struct Args {
        void *to;
        const void *from;
        int shift; // The digit's lowest bit.
    };

    Dtype word;
    int64_t lists, length;
};

// Such lists in the workspace, and their sort by the low bits of the keys.
class Lists {
public:
    // With no `keyBits` the lists stay as they are.
    Lists(const Device &device, const RadixPass &pass, int keyBits, WorkspaceLayout &layout);

    void *unsorted(Context context) const { return context.from(offsets_[0]).workspace; }
    // Returns where the sorted lists are.
    void *sort(Context context) const;

private:
    int keyBits_;
    PlanFor<RadixPass> pass_;
    size_t offsets_[2] = {};
    size_t scratchOffset_ = 0;
};

} // namespace infini::sort
