// Read by the host and by NVRTC.
#pragma once

namespace infini::quantize {

inline constexpr int kGroup = 128;

enum class Prologue : unsigned char { kNone, kRmsNorm, kSwiglu };

} // namespace infini::quantize
