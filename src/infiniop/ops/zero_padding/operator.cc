#include "infiniop/core/operator.h"
#include "infiniop/index/rows/rows.h"

#include <infiniop/ops/zero_padding.h>

using namespace infini;

namespace {

struct ZeroPadding {
    static constexpr Signature kSignature{"zero_padding", output("y"), input("cu_seqlens")};
    using Args = rows::PaddingFill::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &cu_seqlens) {
        requireDtype(NAMED(y), kAllTypes);
        requireRank(NAMED(y), 1);
        requireDense({NAMED(y)});
        requireDtype(NAMED(cu_seqlens), kIntegers);
        requireRank(NAMED(cu_seqlens), 1, 1);
        REQUIRE(!cu_seqlens.empty(), kBadShape, "cu_seqlens is [0]; need 1 entry or more");
        if (y.empty()) return {};
        return planOn(device, rows::PaddingFill{.rowBytes = y.denseBytes() / y.shape[0],
                                                .type = indexTypeOf(cu_seqlens.dtype),
                                                .lastOffset = (cu_seqlens.shape[0] - 1) * cu_seqlens.strides[0],
                                                .rows = indexRange(device, "cu_seqlens", 0, y.shape[0])});
    }
};

} // namespace

infiniStatus_t infiniopCreateZeroPaddingDescriptor(infiniopHandle_t handle, infiniopZeroPaddingDescriptor_t *desc_ptr,
                                                   infiniopTensorDescriptor_t y,
                                                   infiniopTensorDescriptor_t cu_seqlens) {
    return create<ZeroPadding>(handle, desc_ptr, y, cu_seqlens);
}

infiniStatus_t infiniopZeroPadding(infiniopZeroPaddingDescriptor_t desc, void *y, const void *cu_seqlens,
                                   void *stream) {
    return execute<ZeroPadding>(desc, {}, stream, y, cu_seqlens);
}

infiniStatus_t infiniopDestroyZeroPaddingDescriptor(infiniopZeroPaddingDescriptor_t desc) { return destroy(desc); }

OPERATOR_WITHOUT_WORKSPACE(ZeroPadding, ZeroPadding::kSignature);
