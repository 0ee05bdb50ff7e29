#pragma once

#include "infiniop/devices/jit/program.h"

namespace infini::nvidia {

using jit::Binary;
using jit::Program;
using jit::SourceFile;

// The program's binary from the disk cache, or else from NVRTC. A compile error carries the compiler's log.
Binary build(const Program &program);

// The same without the cache.
Binary compile(const Program &program);

} // namespace infini::nvidia
