// Structs of options, which begin with their own size so that later versions can add members.
#pragma once

#include "common/error.h"

#include <algorithm>

namespace infini {

// NULL gives zeros. `type` is the struct's name.
template <class Options> Options readOptions(const Options *given, const char *type) {
    constexpr size_t kLargestSize = 4096;
    if (given == nullptr) return {};
    REQUIRE(given->size >= sizeof(*given) && given->size <= kLargestSize && given->size % sizeof(size_t) == 0,
            kBadParam, "options->size is {}; need sizeof({}), which is {} here", given->size, type, sizeof(*given));
    const auto *bytes = reinterpret_cast<const unsigned char *>(given);
    REQUIRE(std::all_of(bytes + sizeof(*given), bytes + given->size, [](unsigned char byte) { return byte == 0; }),
            kBadParam, "options sets a member beyond the {} bytes that this version knows", sizeof(*given));
    return *given;
}

inline bool readFlag(const char *name, int64_t value) {
    REQUIRE(value == 0 || value == 1, kBadParam, "{} is {}; need 0 or 1", name, value);
    return value == 1;
}

// For a member in which 0 stands for the usual value.
constexpr int64_t orUsual(int64_t member, int64_t usual) { return member != 0 ? member : usual; }

} // namespace infini
