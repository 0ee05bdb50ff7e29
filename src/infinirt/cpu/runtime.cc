#include "infinirt/runtime.h"

#include "common/error.h"

#include <sys/mman.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <limits>

namespace infini::rt {
namespace {

using Clock = std::chrono::steady_clock;

Clock::time_point &stampOf(infinirtEvent_t event) { return *static_cast<Clock::time_point *>(event); }

class CpuRuntime final : public Runtime {
public:
    int deviceCount() const override { return 1; }
    void select(int /*id*/) const override {}
    void synchronize() const override {}
    void pollFaults() const override {}

    MemoryInfo memoryInfo(int /*id*/) const override {
        MemoryInfo memory{};
        std::ifstream file("/proc/meminfo");
        std::string key;
        for (size_t kibibytes = 0; file >> key >> kibibytes;) {
            if (key == "MemTotal:") memory.total = kibibytes * 1024;
            if (key == "MemAvailable:") memory.free = kibibytes * 1024;
            file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
        }
        REQUIRE(memory.total > 0, kInternal, "cannot read MemTotal from /proc/meminfo");
        return memory;
    }

    infinirtStream_t createStream() const override { return nullptr; }
    void destroyStream(infinirtStream_t /*stream*/) const override {}
    void synchronizeStream(infinirtStream_t /*stream*/) const override {}
    void waitForEvent(infinirtStream_t /*stream*/, infinirtEvent_t /*event*/) const override {}

    infinirtEvent_t createEvent(uint32_t /*flags*/) const override { return new Clock::time_point(Clock::now()); }
    void recordEvent(infinirtEvent_t event, infinirtStream_t /*stream*/) const override {
        stampOf(event) = Clock::now();
    }
    bool isComplete(infinirtEvent_t /*event*/) const override { return true; }
    void synchronizeEvent(infinirtEvent_t /*event*/) const override {}
    void destroyEvent(infinirtEvent_t event) const override { delete &stampOf(event); }
    float millisecondsBetween(infinirtEvent_t start, infinirtEvent_t end) const override {
        return std::chrono::duration<float, std::milli>(stampOf(end) - stampOf(start)).count();
    }

    void *allocate(size_t bytes, Order /*order*/) const override { return allocateHost(bytes); }
    void release(void *memory, Order /*order*/) const override { releaseHost(memory); }
    void releaseHost(void *memory) const override { std::free(memory); }

    void *allocateHost(size_t bytes) const override {
        // Large tensors ask for huge pages, which spare streaming and transposing loops most TLB misses.
        constexpr size_t kCacheLine = 64;
        constexpr size_t kHugePage = size_t{2} << 20;
        const bool large = bytes >= 2 * kHugePage;
        void *memory = nullptr;
        REQUIRE(posix_memalign(&memory, large ? kHugePage : kCacheLine, bytes) == 0, kInternal,
                "cannot allocate {} bytes of host memory", bytes);
        if (large) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
        return memory;
    }

    void copy(void *dst, const void *src, size_t bytes, Order /*order*/) const override {
        std::memmove(dst, src, bytes);
    }
    void fill(void *memory, unsigned char value, size_t bytes, Order /*order*/) const override {
        std::memset(memory, value, bytes);
    }

    const Graphs *graphs() const override { return nullptr; }
};

constinit const CpuRuntime kCpuRuntime;
const Registration kCpuRegistration(toString(INFINI_DEVICE_CPU), static_cast<const Runtime &>(kCpuRuntime));

} // namespace

} // namespace infini::rt
