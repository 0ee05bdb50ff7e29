// From what a user wrote to a cubin.
#pragma once

#include "infiniop/devices/nvidia/raw/signature.h"

#include <map>

namespace infini::raw {

// Checks the size, drops a byte-order mark, and makes every line end in \n. `what` names the text in an error.
std::string cleanText(const char *text, std::string_view what);

struct Declaration {
    std::string symbol;
    std::optional<Signature> signature;
};

struct Compiled {
    std::string cubin;
    std::map<std::string, Declaration> kernels; // By name expression, or by name.
};

Compiled compile(const infiniopModuleSource_t &source, int architecture);

} // namespace infini::raw
