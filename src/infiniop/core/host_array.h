#pragma once

#include <cstddef>
#include <cstring>

namespace infini {

// An entry of a caller's untyped array of T, which need not be aligned, or `absent` if the array is NULL.
template <class T> T entryOr(const void *array, size_t index, T absent) {
    if (array != nullptr) std::memcpy(&absent, static_cast<const char *>(array) + index * sizeof(T), sizeof(T));
    return absent;
}

} // namespace infini
