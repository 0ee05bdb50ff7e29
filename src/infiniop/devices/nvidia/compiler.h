#pragma once

#include "infiniop/devices/jit/program.h"

namespace infini::nvidia {

// The program's binary from the disk cache, or else from NVRTC. A compile error carries the compiler's log.
Binary build(const Program &program);

// The same without the cache.
Binary compile(const Program &program);

// A digest of all that the binary depends on, and of nothing else.
std::string cacheKey(const Program &program, std::string_view compilerIdentity);

} // namespace infini::nvidia
