#include "common/environment.h"

#include "common/error.h"

#include <charconv>

namespace infini {

std::optional<int64_t> parseCount(std::string_view text) {
    int64_t count = 0;
    const char *end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, count);
    if (error != std::errc{} || stop != end || count < 0) return std::nullopt;
    return count;
}

int64_t environmentCount(const char *name, int64_t fallback) {
    const std::string_view text = environment(name);
    if (text.empty()) return fallback;
    const auto count = parseCount(text);
    REQUIRE(count, kBadParam, "{} is \"{}\"; need a whole number", name, text);
    return *count;
}

} // namespace infini
