// Read by the host and by NVRTC, like every .h file in a cuda folder.
#pragma once

namespace infini {

// Kernels move memory in packs of this size.
inline constexpr int kPackBytes = 16;

// A positive number, with what a kernel needs to divide by it through a multiplication.
struct Divisor {
    long long value;
    unsigned long long multiplier;
    long long shift;
};

} // namespace infini
