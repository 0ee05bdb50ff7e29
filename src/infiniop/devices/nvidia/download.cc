#include "infiniop/devices/nvidia/download.h"

#include "common/immortal.h"
#include "common/nvidia/context.h"
#include "infiniop/devices/cpu/parallel.h"

#include <cstring>
#include <mutex>

namespace infini::nvidia {
namespace {

constexpr size_t kPieceBytes = 2 << 20;

// Room for two pieces, which every device can write to. It is allocated when it is first needed.
struct PinnedPieces {
    std::mutex mutex;
    void *memory = nullptr;
};

void copyOnAllThreads(std::byte *to, const std::byte *from, size_t bytes) {
    cpu::parallelFor(
        {static_cast<int64_t>(bytes), cpu::kBytesPerThread},
        [&](int64_t begin, int64_t end, int /*thread*/) { std::memcpy(to + begin, from + begin, end - begin); });
}

} // namespace

// The driver passes pageable memory through a buffer too, but empties it on one thread.
void download(cuda::Context context, void *host, const void *device, size_t bytes, void *stream) {
    const cuda::ScopedContext driver(context);
    auto *queue = static_cast<cuda::Stream>(stream);
    const auto start = [&](void *to, size_t offset, size_t count) {
        cuda::check(driver->memcpyAsync(reinterpret_cast<cuda::Address>(to),
                                        reinterpret_cast<cuda::Address>(device) + offset, count, queue),
                    "copy a result to the host");
    };
    const auto await = [&] { cuda::check(driver->streamSynchronize(queue), "wait for a result"); };

    static auto &pinned = immortal<PinnedPieces>();
    std::unique_lock lock(pinned.mutex, std::defer_lock);
    if (bytes <= kPieceBytes / 2 || !lock.try_lock()) {
        start(host, 0, bytes);
        return await();
    }
    if (pinned.memory == nullptr)
        cuda::check(driver->memAllocHost(&pinned.memory, 2 * kPieceBytes), "allocate pinned memory");
    const auto pieceAt = [&](size_t offset) {
        return static_cast<std::byte *>(pinned.memory) + offset % (2 * kPieceBytes);
    };
    const auto sizeAt = [&](size_t offset) { return std::min(kPieceBytes, bytes - offset); };
    start(pieceAt(0), 0, sizeAt(0));
    for (size_t offset = 0; offset < bytes; offset += kPieceBytes) {
        await();
        if (const size_t next = offset + kPieceBytes; next < bytes) start(pieceAt(next), next, sizeAt(next));
        copyOnAllThreads(static_cast<std::byte *>(host) + offset, pieceAt(offset), sizeAt(offset));
    }
}

} // namespace infini::nvidia
