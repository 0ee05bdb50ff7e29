#pragma once

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>

namespace infini {

// The value of an environment variable; empty if it is unset.
inline std::string_view environment(const char *name) {
    const char *value = std::getenv(name);
    return value != nullptr ? value : "";
}

// The whole text as a number that is not negative.
std::optional<int64_t> parseCount(std::string_view text);

// The variable as a count, or `fallback` if it is unset. Any other text is an error.
int64_t environmentCount(const char *name, int64_t fallback);

} // namespace infini
