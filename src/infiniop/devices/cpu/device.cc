#include "infiniop/devices/cpu/device.h"

#include "common/environment.h"
#include "infiniop/devices/cpu/parallel.h"

#include <hwy/targets.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace infini::cpu {
namespace {

constexpr std::array<std::string_view, 3> kIsaNames{"baseline", "avx2", "avx512"};

Isa bestIsa() {
    static const auto targets = hwy::SupportedTargets() & HWY_TARGETS;
    if ((targets & HWY_AVX3) != 0) return Isa::kAvx512;
    return (targets & HWY_AVX2) != 0 ? Isa::kAvx2 : Isa::kBaseline;
}

Isa chooseIsa() {
    const std::string_view cap = environment("INFINI_CPU_ISA");
    if (cap.empty()) return bestIsa();
    const auto *name = std::ranges::find(kIsaNames, cap);
    REQUIRE(name != kIsaNames.end(), kBadParam, "INFINI_CPU_ISA is \"{}\"; need baseline, avx2 or avx512", cap);
    return std::min(bestIsa(), static_cast<Isa>(name - kIsaNames.begin()));
}

bool hasBf16Instructions() {
#ifdef __x86_64__
    return __builtin_cpu_supports("avx512bf16") != 0;
#else
    return false;
#endif
}

// Servers report a whole socket's cache, of which one process can count on only a part.
int64_t usableCacheBytes() {
    constexpr int64_t kMost = 32 << 20;
    static const int64_t reported = sysconf(_SC_LEVEL3_CACHE_SIZE);
    return reported > 0 ? std::min(reported, kMost) : kMost;
}

} // namespace

Device::Device(int id)
    : infini::Device(kType, id), isa(chooseIsa()), isaIsCapped(isa != bestIsa()),
      multipliesBf16(isa == Isa::kAvx512 && hasBf16Instructions()), cacheBytes(usableCacheBytes()) {
    description = fmt::format("CPU ({}, {} threads)", kIsaNames.at(static_cast<size_t>(isa)), threadCount());
}

Device::AddressCheck Device::addressCheck() const {
    return [](const void *address) {
        static const auto pageBytes = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
        const void *page = advance(address, -static_cast<int64_t>(reinterpret_cast<uintptr_t>(address) % pageBytes));
        unsigned char resident = 0;
        return mincore(const_cast<void *>(page), 1, &resident) == 0 || errno != ENOMEM;
    };
}

namespace {

constexpr DeviceKind kKind{
    .open = [](int id) -> std::unique_ptr<infini::Device> { return std::make_unique<Device>(id); }};
const Registration kRegistration(toString(Device::kType), kKind);

} // namespace

} // namespace infini::cpu
