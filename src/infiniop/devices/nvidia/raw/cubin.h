#pragma once

#include <string_view>

namespace infini::raw {

// Throws unless all that the image refers to lies within its size, which the driver is never told.
void requireWholeCubin(std::string_view image);

} // namespace infini::raw
