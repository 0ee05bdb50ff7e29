#pragma once

#include <fmt/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <string>
#include <string_view>

namespace infini::jit {

inline constexpr size_t kDigestLength = 32;

// A 128-bit hash in hexadecimal. It guards against accidents, not against attackers.
inline std::string digest(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

} // namespace infini::jit
