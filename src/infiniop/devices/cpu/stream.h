#pragma once

#include <hwy/cache_control.h>

namespace infini::cpu {

// In a shorter run, the partial cache lines at its ends cost more than streaming saves.
inline constexpr int64_t kLeastStreamedBytes = 512;

// Streaming stores are weakly ordered; each thread that made some calls this before its work counts as done.
inline void finishStreaming(bool streamed) {
    if (streamed) hwy::FlushStream();
}

} // namespace infini::cpu
