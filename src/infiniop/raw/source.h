// From what a user wrote to a cubin.
#pragma once

#include "infiniop/devices/nvidia/program.h"

#include <infiniop/kernel.h>

namespace infini::raw {

// Checks the size, drops a byte-order mark, and makes every line end in \n. `what` names the text in an error.
std::string cleanText(const char *text, std::string_view what);

// The binary's symbols are those of the name expressions.
nvidia::Binary compile(const infiniopModuleSource_t &source, int architecture);

// Throws unless all that the image refers to lies within its size, which the driver is never told.
void requireWholeCubin(std::string_view image);

} // namespace infini::raw
