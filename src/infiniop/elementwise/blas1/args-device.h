// Read by the host and by NVRTC.
#pragma once

namespace infini::blas1 {

inline constexpr int kMaxScalars = 9;

// Not every formula writes all of these.
struct Args {
    void *x, *y;
    void *scalars[kMaxScalars]; // One element each, of the vectors' dtype.
};

} // namespace infini::blas1
