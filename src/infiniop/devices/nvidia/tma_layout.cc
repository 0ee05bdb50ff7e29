#include "infiniop/devices/nvidia/tma_layout.h"

#include "common/nvidia/context.h"
#include "infiniop/devices/nvidia/cuda/divisor.h"

#include <algorithm>

namespace infini::nvidia {

std::optional<TmaLayout> TmaLayout::of(const Tensor &tensor, const std::array<int, 4> &box, bool swizzled) {
    constexpr int64_t kStrideLimit = int64_t{1} << 40;
    if (sizeOf(tensor.dtype) > 4) return {};
    if (swizzled && box[2] * kSwizzleBytes % kSwizzlePeriod != 0) return {};
    TmaLayout layout;
    layout.elementBytes_ = sizeOf(tensor.dtype);
    layout.swizzled_ = swizzled;
    std::ranges::reverse_copy(box, layout.box_.begin());
    std::ranges::reverse_copy(tensor.shape, layout.extents_.begin());
    for (int d = 1; d < kRank; ++d) {
        const int64_t bytes =
            layout.extents_[d] == 1 ? kSwizzleBytes : tensor.strides[kRank - 1 - d] * sizeOf(tensor.dtype);
        if (bytes <= 0 || bytes >= kStrideLimit || bytes % kPackBytes != 0) return {};
        layout.strideBytes_[d - 1] = bytes;
    }
    return layout;
}

TensorMap TmaLayout::mapAt(const void *data, cuda::Context context) const {
    constexpr std::array<uint32_t, kRank> kEveryElement{1, 1, 1, 1};
    const int words = elementBytes_ == 1   ? cuda::kTensorMapWords8
                      : elementBytes_ == 2 ? cuda::kTensorMapWords16
                                           : cuda::kTensorMapWords32;
    constexpr int kSwizzle64 = 2, kFetch256 = 3;
    const int swizzle = box_[0] * elementBytes_ == kSwizzleBytes / 2 ? kSwizzle64 : cuda::kTensorMapSwizzle128;
    TensorMap map{};
    const cuda::ScopedContext driver(context);
    cuda::check(
        driver->tensorMapEncodeTiled(&map, words, kRank, const_cast<void *>(data), extents_.data(), strideBytes_.data(),
                                     box_.data(), kEveryElement.data(), cuda::kTensorMapNotInterleaved,
                                     swizzled_ ? swizzle : cuda::kTensorMapNotSwizzled,
                                     fetchesAhead_ ? kFetch256 : cuda::kTensorMapFetch128, cuda::kTensorMapZeroFill),
        "encode a TMA tensor map");
    return map;
}

} // namespace infini::nvidia
