#include "infiniop/reduce/axes/extreme.h"

namespace infini::reduction {

Plan<Args> planExtremePosition(const Device &device, const Tensor &x, const Tensor &result, double sign) {
    requireDtype(NAMED(x), kFloats);
    requireRank(NAMED(x), 1, 1);
    requireDtype(NAMED(result), {kI32});
    requireOneElement(NAMED(result));
    // As in BLAS, a stride of 0 counts as empty, which leaves the position 0.
    const Tensor searched = x.shape[0] > 1 && x.strides[0] == 0 ? x.narrowed(0, 0) : x;
    return plan(device, {{Unchanged{}, ExtremePosition{.sign = sign}}, {searched}, kEveryAxis, {result}});
}

} // namespace infini::reduction
