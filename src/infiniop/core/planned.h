#pragma once

#include <span>
#include <string_view>

namespace infini {

// The names of the problems that the calling thread's last create planned, each once and in order.
std::span<const std::string_view> plannedProblems();

} // namespace infini
