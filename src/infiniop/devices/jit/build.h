#pragma once

#include "infiniop/devices/jit/program.h"

namespace infini::jit {

struct Compiler {
    std::string_view identity; // Differs between any two builds of a compiler.
    Binary (*compile)(const Program &program);
};

// The program's binary from the disk cache, or else from the compiler.
Binary build(const Program &program, const Compiler &compiler);

// A digest of all that the binary depends on, and of nothing else.
std::string cacheKey(const Program &program, std::string_view compilerIdentity);

} // namespace infini::jit
