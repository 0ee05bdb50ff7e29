#include "infiniop/devices/nvidia/nest.h"

#include <algorithm>
#include <bit>

namespace infini::nvidia {

Divisor divisorOf(int64_t value) {
    // With l = ceil(log2 value) and m = ceil(2^(63 + l) / value), n / value = n * m >> (63 + l) for all n < 2^63.
    const auto divisor = static_cast<uint64_t>(value);
    const int shift = static_cast<int>(std::bit_width(divisor - 1));
    const unsigned __int128 numerator = static_cast<unsigned __int128>(1) << (63 + shift);
    return {value, static_cast<uint64_t>((numerator + divisor - 1) / divisor), shift};
}

Nest::Nest(const Loop &loop) {
    constexpr int kSmall = 3;
    constexpr int kLarge = 39; // Extents are 2 or more, so a loop of higher rank has over 2^40 points.
    const int inner = std::max(loop.rank() - 1, 0);
    REQUIRE(inner <= kLarge, kBadShape, "the tensors have {} dimensions that cannot be merged; a GPU takes {}",
            loop.rank(), kLarge + 1);
    capacity_ = inner <= kSmall ? kSmall : kLarge;

    const int operands = loop.operands();
    words_.resize(1 + operands + static_cast<size_t>(capacity_) * (3 + operands));
    auto word = words_.begin();
    *word++ = inner;
    word = std::copy_n(loop.rank() > 0 ? loop.dims().back().strides.begin() : Offsets{}.begin(), operands, word);
    for (int d = 0; d < inner; ++d) {
        const Loop::Dim &dim = loop.dims()[d];
        word = std::ranges::copy(std::bit_cast<std::array<int64_t, 3>>(divisorOf(dim.extent)), word).out;
        word = std::copy_n(dim.strides.begin(), operands, word);
    }
}

bool keepsAlignment(const Loop &loop, int operand, int64_t elements) {
    return std::ranges::all_of(loop.dims(), [&](const Loop::Dim &dim) { return dim.strides[operand] % elements == 0; });
}

} // namespace infini::nvidia
