#pragma once

#include "common/environment.h"

#include <fmt/format.h>

#include <cstdio>

namespace infini {

// Prints a line to standard error if INFINI_LOG asks for it.
template <class... Args> void log(fmt::format_string<const Args &...> format, const Args &...args) {
    const std::string_view level = environment("INFINI_LOG");
    if (level.empty() || level == "0") return;
    std::fprintf(stderr, "[infini] %s\n", fmt::format(format, args...).c_str());
}

} // namespace infini
