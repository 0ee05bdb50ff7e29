#include "infiniop/devices/cpu/device.h"

#include "common/environment.h"
#include "infiniop/devices/cpu/parallel.h"

#include <hwy/targets.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace infini::cpu {
namespace {

constexpr std::array<std::string_view, 3> kIsaNames{"baseline", "avx2", "avx512"};

Isa bestIsa() {
    static const auto targets = hwy::SupportedTargets();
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

// Servers report a whole socket's cache, of which one process can count on only a part.
int64_t usableCacheBytes() {
    constexpr int64_t kMost = 32 << 20;
    static const int64_t reported = sysconf(_SC_LEVEL3_CACHE_SIZE);
    return reported > 0 ? std::min(reported, kMost) : kMost;
}

} // namespace

Device::Device(int id)
    : infini::Device(kType, id), isa(chooseIsa()), isaIsCapped(isa != bestIsa()), cacheBytes(usableCacheBytes()) {
    description = fmt::format("CPU ({}, {} threads)", kIsaNames.at(static_cast<size_t>(isa)), threadCount());
}

} // namespace infini::cpu
