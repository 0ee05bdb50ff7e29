#include "infiniop/sort/radix/sort.h"

namespace infini::sort {

Buffer radixSort(const Buffer &entries, int keyBits) {
    Builder &plan = *entries.plan;
    const auto pass = planOn(plan.device, RadixPass{entries.dtype, entries.extent(0), entries.extent(1)});
    Buffer from = entries;
    Buffer to = plan.temporaryLike(entries);
    for (int shift = 0; shift < keyBits; shift += kDigitBits, std::swap(from, to)) {
        plan.addStep(pass, {to.location, from.location},
                     [shift, to = to.location, from = from.location](const Frame &frame) {
                         return RadixPass::Args{frame[to], frame[from], shift};
                     });
    }
    return from;
}

} // namespace infini::sort
