#include "infiniop/devices/nvidia/device.h"

#include "common/environment.h"
#include "common/nvidia/context.h"
#include "infiniop/devices/nvidia/nvrtc.h"

#include <array>

namespace infini::nvidia {
namespace {

constexpr int kOldestArchitecture = 80;
constexpr int kFirstWithClusters = 90;
constexpr int kFirstDriverToCaptureDependentLaunch = 12030;

int attributeOf(int ordinal, int attribute) {
    int device = 0;
    int value = 0;
    cuda::check(cuda::driver().deviceGet(&device, ordinal), "find the device");
    cuda::check(cuda::driver().deviceGetAttribute(&value, attribute, device), "query the device");
    return value;
}

// Only 8 blocks are portable. A whole H100 or H200 takes 16, but a partition of one may not.
int largestClusterOf(int architecture, int multiprocessors) {
    return architecture == 90 && multiprocessors >= 132 ? 16 : 8;
}

Traits traitsOf(int ordinal) {
    const int architecture = 10 * attributeOf(ordinal, cuda::kDeviceMajor) + attributeOf(ordinal, cuda::kDeviceMinor);
    const bool modern =
        std::min<int64_t>(architecture, environmentCount("INFINI_NVIDIA_FEATURES", architecture)) >= kFirstWithClusters;
    const bool clusters = modern && attributeOf(ordinal, cuda::kDeviceClusterLaunch) != 0;
    const int multiprocessors = attributeOf(ordinal, cuda::kDeviceMultiprocessors);
    return {.architecture = architecture,
            .multiprocessors = multiprocessors,
            .sharedBytesPerBlock = attributeOf(ordinal, cuda::kDeviceSharedBytesOptIn),
            .largestCluster = clusters ? largestClusterOf(architecture, multiprocessors) : 1,
            .dependentLaunch = modern && cuda::driver().version >= kFirstDriverToCaptureDependentLaunch,
            .l2Bytes = attributeOf(ordinal, cuda::kDeviceL2Bytes),
            .warpgroupProducts = modern && architecture == 90};
}

// Those of the architecture's best-known card.
Traits typicalTraits(int architecture) {
    const bool modern = architecture >= kFirstWithClusters;
    const int dataCentreKibibytes = modern ? 227 : 163;
    const bool dataCentre = architecture == 80 || architecture == 87 || (modern && architecture < 120);
    return {.architecture = architecture,
            .multiprocessors = modern ? 132 : 108,
            .sharedBytesPerBlock = (dataCentre ? dataCentreKibibytes : 99) * 1024,
            .largestCluster = modern ? largestClusterOf(architecture, 132) : 1,
            .dependentLaunch = modern,
            .l2Bytes = (modern ? 50 : 40) << 20,
            .warpgroupProducts = architecture == 90};
}

void requireSupported(int architecture) {
    REQUIRE(architecture >= kOldestArchitecture, kUnsupportedArchitecture, "the device is sm_{}; need sm_{} or later",
            architecture, kOldestArchitecture);
}

} // namespace

const char *typeName(Dtype dtype) {
    switch (dtype) {
    case kF32: return "float";
    case kF64: return "double";
    default: return toString(dtype); // types.cuh defines the others under their own names.
    }
}

Device::Device(int ordinal)
    : infini::Device(kType, ordinal), context(cuda::primaryContext(ordinal)), traits(traitsOf(ordinal)) {
    requireSupported(traits.architecture);
    nvrtc(); // No operator works without it, so its absence is reported here.
    int device = 0;
    std::array<char, 256> name{};
    cuda::check(cuda::driver().deviceGet(&device, ordinal), "find the device");
    cuda::check(cuda::driver().deviceGetName(name.data(), name.size(), device), "query the device");
    description =
        fmt::format("{} (sm_{}, {} multiprocessors)", name.data(), traits.architecture, traits.multiprocessors);
}

Device::Device(std::string_view architecture) : infini::Device(kType, 0) {
    constexpr std::string_view kPrefix = "sm_";
    const auto number =
        architecture.starts_with(kPrefix) ? parseCount(architecture.substr(kPrefix.size())) : std::nullopt;
    REQUIRE(number && *number < 1000, kBadParam, "architecture is \"{}\"; need a name such as sm_90", architecture);
    traits = typicalTraits(static_cast<int>(*number));
    requireSupported(traits.architecture);
    nvrtc();
    offline = true;
    description = fmt::format("NVIDIA ({}, offline)", architecture);
}

Device::AddressCheck Device::addressCheck() const {
    return [](const void *address) {
        unsigned memoryType = 0; // Stays 0 for memory that the driver does not know.
        int attribute = cuda::kPointerMemoryType;
        void *value = &memoryType;
        cuda::driver().pointerGetAttributes(1, &attribute, &value, reinterpret_cast<cuda::Address>(address));
        return memoryType != 0;
    };
}

} // namespace infini::nvidia
