// The device code that the build embeds in the library as text.
#pragma once

#include "infiniop/devices/jit/program.h"

#include <span>

namespace infini::jit {

// Generated. Files are named as in an #include.
std::span<const SourceFile> embeddedSources();

// The embedded files that a text includes, directly or not.
std::vector<SourceFile> embeddedIncludesOf(std::string_view text);

} // namespace infini::jit
