// Read by the host and by NVRTC.
#pragma once

namespace infini::expr {

inline constexpr unsigned kMaxTensors = 16;
inline constexpr unsigned kMaxScalars = 16;

struct Args {
    void *data[kMaxTensors];     // The outputs, then the inputs.
    double scalars[kMaxScalars]; // That of an integer scalar has the bits of its I64.
};

} // namespace infini::expr
