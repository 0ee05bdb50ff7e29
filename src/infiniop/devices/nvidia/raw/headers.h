// The headers that users' kernels can include without having brought them.
#pragma once

#include "infiniop/devices/jit/program.h"

namespace infini::raw {

// Ours, and the toolkit's or else stand-ins for the commonest of those. The program's own of the same names win.
void addCudaHeaders(jit::Program &program);

// Stand-ins for the standard library's, which NVRTC lacks. Those for integer types and limits need no #include.
void addStandardHeaders(jit::Program &program);

} // namespace infini::raw
