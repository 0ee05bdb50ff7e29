#include "infiniccl/nvidia/progress.h"

#include "common/error.h"
#include "common/nvidia/context.h"

#include <algorithm>

namespace infini::ccl {

Progress::Progress(cuda::Context context) {
    void *memory = nullptr;
    cuda::check(cuda::driver().memAllocHost(&memory, kWords * sizeof(uint32_t)), "allocate page-locked memory");
    words_.reset(static_cast<uint32_t *>(memory), [context](uint32_t *words) {
        guard("freeing page-locked memory", [&] {
            const cuda::RelaxedCapture relaxed;
            cuda::ScopedContext(context)->memFreeHost(words);
        });
    });
    std::fill_n(words_.get(), kWords, kIdle);
}

void Progress::markStream(void *stream, bool isBusy) {
    const auto known = static_cast<size_t>(std::ranges::find(streams_, stream) - streams_.begin());
    if (known == streams_.size() && known < kWords - 1) streams_.push_back(stream);
    const uint32_t *own =
        words_.get() + (known < kWords - 1 ? known : reinterpret_cast<uintptr_t>(stream) % (kWords - 1));
    cuda::check(cuda::driver().streamWriteValue(static_cast<cuda::Stream>(stream), reinterpret_cast<cuda::Address>(own),
                                                isBusy ? kBusy : kIdle, 0),
                "mark a collective's progress");
}

bool Progress::isBusyOnlyOnStreams() const {
    bool isBusy = false;
    for (size_t i = 0; i < kWords - 1; ++i) isBusy |= word(i) != kIdle;
    return isBusy && word(kWords - 1) == kIdle;
}

Clock::duration Progress::longestWait() {
    const Clock::time_point now = Clock::now();
    Clock::duration longest{};
    for (size_t i = 0; i < kWords; ++i) {
        uint32_t state = kBusy;
        if (word(i).compare_exchange_strong(state, kSeen)) seenAt_[i] = now;
        if (state == kSeen) longest = std::max(longest, now - seenAt_[i]);
    }
    return longest;
}

} // namespace infini::ccl
