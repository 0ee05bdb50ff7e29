#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>

namespace infini {

// For factors that are not negative. If it overflows, it is an extent that no tensor of floats has.
constexpr int64_t saturatingProduct(std::initializer_list<int64_t> factors) {
    int64_t result = 1;
    for (const int64_t factor : factors) {
        if (__builtin_mul_overflow(result, factor, &result)) result = std::numeric_limits<int64_t>::max();
    }
    return result;
}

} // namespace infini
