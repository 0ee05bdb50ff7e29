#include "infiniop/sort/radix/lists.h"

namespace infini::sort {

Lists::Lists(const Device &device, const RadixPass &pass, int keyBits, WorkspaceLayout &layout) : keyBits_(keyBits) {
    const auto reserveLists = [&] { return layout.reserve(pass.lists * pass.length, 2 * sizeOf(pass.word)); };
    offsets_[0] = reserveLists();
    if (keyBits == 0) return;
    offsets_[1] = reserveLists();
    pass_ = planOn(device, pass);
    scratchOffset_ = layout.reserve(static_cast<int64_t>(pass_.workspace));
}

void *Lists::sort(Context context) const {
    void *from = unsorted(context);
    void *to = context.from(offsets_[1]).workspace;
    for (int shift = 0; shift < keyBits_; shift += kDigitBits, std::swap(from, to))
        pass_.run({to, from, shift}, context.from(scratchOffset_));
    return from;
}

} // namespace infini::sort
