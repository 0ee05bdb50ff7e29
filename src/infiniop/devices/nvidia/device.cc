#include "infiniop/devices/nvidia/device.h"

#include "common/environment.h"
#include "common/nvidia/context.h"
#include "infiniop/devices/nvidia/ahead.h"
#include "infiniop/devices/nvidia/nvrtc.h"

#include <algorithm>
#include <array>

namespace infini::nvidia {
namespace {

constexpr int kOldestArchitecture = 80;
constexpr int kArchitectureLimit = 1000;
constexpr int kFirstWithClusters = 90;
constexpr int kFirstDriverToCaptureDependentLaunch = 12030;

int attributeOf(int ordinal, int attribute) {
    int device = 0;
    int value = 0;
    cuda::check(cuda::driver().deviceGet(&device, ordinal), "find the device");
    cuda::check(cuda::driver().deviceGetAttribute(&value, attribute, device), "query the device");
    return value;
}

// Those of the architecture's best-known card.
Traits typicalTraits(int architecture) {
    const bool modern = architecture >= kFirstWithClusters;
    const int dataCentreKibibytes = modern ? 227 : 163;
    const bool dataCentre = architecture == 80 || architecture == 87 || (modern && architecture < 120);
    const int largestCluster = architecture == 90 ? 16 : 8; // Only 8 are portable.
    return {.architecture = architecture,
            .multiprocessors = kNominalMultiprocessors,
            .sharedBytesPerBlock = (dataCentre ? dataCentreKibibytes : 99) * 1024,
            .largestCluster = modern ? largestCluster : 1,
            .dependentLaunch = modern,
            .l2Bytes = (modern ? 50 : 40) << 20,
            .wgmma = architecture == 90};
}

Traits traitsOf(int ordinal) {
    Traits traits =
        typicalTraits(10 * attributeOf(ordinal, cuda::kDeviceMajor) + attributeOf(ordinal, cuda::kDeviceMinor));
    traits.multiprocessors = attributeOf(ordinal, cuda::kDeviceMultiprocessors);
    traits.sharedBytesPerBlock = attributeOf(ordinal, cuda::kDeviceSharedBytesOptIn);
    traits.l2Bytes = attributeOf(ordinal, cuda::kDeviceL2Bytes);
    if (attributeOf(ordinal, cuda::kDeviceClusterLaunch) == 0) traits.largestCluster = 1;
    if (cuda::driver().version < kFirstDriverToCaptureDependentLaunch) traits.dependentLaunch = false;
    return traits;
}

// Takes away what the architecture in INFINI_NVIDIA_FEATURES lacks, and returns a name such as "sm_90 as sm_86".
std::string imposeFeatures(Traits &traits) {
    const int64_t imposed = environmentCount("INFINI_NVIDIA_FEATURES", traits.architecture);
    if (imposed == traits.architecture) return fmt::format("sm_{}", imposed);
    REQUIRE(imposed < kArchitectureLimit, kBadParam, "INFINI_NVIDIA_FEATURES is {}; need an architecture such as 86",
            imposed);
    const Traits limits = typicalTraits(static_cast<int>(imposed));
    traits.sharedBytesPerBlock = std::min(traits.sharedBytesPerBlock, limits.sharedBytesPerBlock);
    traits.largestCluster = std::min(traits.largestCluster, limits.largestCluster);
    traits.dependentLaunch &= limits.dependentLaunch;
    traits.wgmma &= limits.wgmma;
    return fmt::format("sm_{} as sm_{}", traits.architecture, imposed);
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
    nvrtc(traits.architecture); // No operator works without it, so its absence is reported here.
    int device = 0;
    std::array<char, 256> name{};
    cuda::check(cuda::driver().deviceGet(&device, ordinal), "find the device");
    cuda::check(cuda::driver().deviceGetName(name.data(), name.size(), device), "query the device");
    description =
        fmt::format("{} ({}, {} multiprocessors)", name.data(), imposeFeatures(traits), traits.multiprocessors);
}

Device::Device(std::string_view architecture) : infini::Device(kType, 0) {
    constexpr std::string_view kPrefix = "sm_";
    const auto number =
        architecture.starts_with(kPrefix) ? parseCount(architecture.substr(kPrefix.size())) : std::nullopt;
    REQUIRE(number && *number < kArchitectureLimit, kBadParam, "architecture is \"{}\"; need a name such as sm_90",
            architecture);
    traits = typicalTraits(static_cast<int>(*number));
    requireSupported(traits.architecture);
    nvrtc(traits.architecture);
    offline = true;
    description = fmt::format("NVIDIA ({}, offline)", imposeFeatures(traits));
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

namespace {

class Gpu final : public Device {
public:
    using Device::Device;

    // A create may need no kernel that is new, or only cuBLASLt, although its other sizes do.
    std::optional<Plan<ArgumentValues>> planOperator(const OperatorCall &call) const override {
        compileAheadIfNew(*this, call);
        return {};
    }
};

std::unique_ptr<infini::Device> openGpu(int id) {
    auto device = std::make_unique<Gpu>(id);
    if (const infiniStatus_t status = infinirtOpenFaultRecord(id, &device->faults); status != INFINI_STATUS_SUCCESS)
        throw Error(status, infiniGetLastError());
    openBackground(*device);
    return device;
}

std::unique_ptr<infini::Device> openOffline(std::string_view architecture) {
    return std::make_unique<Device>(architecture);
}

constexpr DeviceKind kKind{openGpu, openOffline};
const Registration kRegistration(toString(Device::kType), kKind);

} // namespace

} // namespace infini::nvidia
