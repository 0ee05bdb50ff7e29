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

// Has the compiler register all its handlers for exit(), which it does in its first compilation. This must precede any
// in the background: an exit() from another thread could run one before ours has stopped that compilation.
void primeCompiler(int architecture);

} // namespace infini::nvidia
