// Builds the tensor maps for the TMA loads of cuda/tma.cuh.
#pragma once

#include "common/nvidia/driver.h"
#include "infiniop/core/tensor.h"
#include "infiniop/devices/nvidia/cuda/tensor_map.h"

#include <array>
#include <optional>

namespace infini::nvidia {

// A tensor of rank 4 with dense rows, which is copied in boxes.
class TmaLayout {
public:
    // Nothing if TMA does not take the layout. A box that is swizzled has rows of 128 or 64 bytes.
    static std::optional<TmaLayout> of(const Tensor &tensor, const std::array<int, 4> &box, bool swizzled);
    // For boxes of some rows of one swizzled tile.
    static std::optional<TmaLayout> of(const Tensor &tensor, int rowsPerBox) {
        return of(tensor, {1, 1, rowsPerBox, kSwizzleBytes / sizeOf(tensor.dtype)}, true);
    }

    // A miss in the L2 cache then fetches 256 bytes and not 128: also the row's part of the next box.
    void fetchAhead() { fetchesAhead_ = true; }

    // `data` is a multiple of 16 bytes. This only fills in a struct on the host.
    TensorMap mapAt(const void *data, cuda::Context context) const;

private:
    static constexpr int kRank = 4;

    std::array<uint64_t, kRank> extents_{};         // The innermost first.
    std::array<uint64_t, kRank - 1> strideBytes_{}; // Of the others.
    std::array<uint32_t, kRank> box_{};
    int elementBytes_ = 0;
    bool swizzled_ = false, fetchesAhead_ = false;
};

} // namespace infini::nvidia
