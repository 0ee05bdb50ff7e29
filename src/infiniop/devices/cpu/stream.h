#pragma once

#include "common/arithmetic.h"
#include "common/cpu/element.h"

#include <hwy/cache_control.h>

namespace infini::cpu {

// In a shorter run, the partial cache lines at its ends cost more than streaming saves.
inline constexpr int64_t kLeastStreamedBytes = 512;

inline bool paysToStream(const void *run, int64_t bytes) {
    return bytes >= kLeastStreamedBytes || (bytes % kCacheLine == 0 && isAligned(run, kCacheLine));
}

// Streaming stores are weakly ordered; each thread that made some calls this before its work counts as done.
inline void finishStreaming(bool streamed) {
    if (streamed) hwy::FlushStream();
}

} // namespace infini::cpu
