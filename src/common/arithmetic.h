#pragma once

#include <cstddef>
#include <cstdint>

namespace infini {

constexpr int64_t ceilDiv(int64_t value, int64_t divisor) { return value / divisor + (value % divisor != 0 ? 1 : 0); }
constexpr int64_t roundUp(int64_t value, int64_t multiple) { return ceilDiv(value, multiple) * multiple; }

// `bytes` is a power of two.
inline bool isAligned(const void *pointer, size_t bytes) {
    return (reinterpret_cast<uintptr_t>(pointer) & (bytes - 1)) == 0;
}

inline void *advance(void *pointer, int64_t bytes) { return static_cast<char *>(pointer) + bytes; }
inline const void *advance(const void *pointer, int64_t bytes) { return static_cast<const char *>(pointer) + bytes; }

} // namespace infini
