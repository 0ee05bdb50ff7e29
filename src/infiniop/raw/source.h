// From what a user wrote to a cubin.
#pragma once

#include "infiniop/devices/nvidia/program.h"

#include <infiniop/kernel.h>

namespace infini::raw {

// Checks the size, drops a byte-order mark, and makes every line end in \n. `what` names the text in an error.
std::string cleanText(const char *text, std::string_view what);

// The binary's symbols are those of the name expressions.
nvidia::Binary compile(const infiniopModuleSource_t &source, int architecture);

} // namespace infini::raw
