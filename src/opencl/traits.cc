#include "traits.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <sstream>

namespace infini::opencl {
namespace {

constexpr cl_device_info kNvidiaMajorVersion = 0x4000; // Of its compute capability.

// A property that the device does not know is 0.
template <class Value> Value propertyOf(cl_device_id device, cl_device_info name) {
    Value value{};
    return cl().GetDeviceInfo(device, name, sizeof value, &value, nullptr) == CL_SUCCESS ? value : Value{};
}

std::string obstacleOf(cl_device_id id) {
    if ((propertyOf<cl_device_svm_capabilities>(id, CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) ==
        0)
        return "its driver has no shared virtual memory (SVM)";
    if (propertyOf<cl_bool>(id, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) return "its driver has no compiler";
    if (propertyOf<cl_uint>(id, CL_DEVICE_ADDRESS_BITS) != 64) return "its addresses do not have 64 bits";
    return {};
}

Traits traitsOf(cl_platform_id platform, cl_device_id id) {
    const auto text = [&](cl_device_info name) { return queriedText(cl().GetDeviceInfo, id, name); };
    const std::string name = text(CL_DEVICE_NAME), driver = text(CL_DRIVER_VERSION);
    const bool isCpu = (propertyOf<cl_device_type>(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
    const bool roundsCorrectly =
        (propertyOf<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    const auto largestGroup = static_cast<int>(
        std::bit_floor(std::clamp<size_t>(propertyOf<size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE), 1, 256)));
    const auto has = [extensions = text(CL_DEVICE_EXTENSIONS) + ' '](const char *extension) {
        return extensions.find(fmt::format("{} ", extension)) != std::string::npos;
    };
    Traits traits{.platform = platform,
                  .id = id,
                  .obstacle = obstacleOf(id),
                  .compiler =
                      fmt::format("{}\n{}\n{}\n{}\n", queriedText(cl().GetPlatformInfo, platform, CL_PLATFORM_VERSION),
                                  name, text(CL_DEVICE_VERSION), driver),
                  .buildOptions = roundsCorrectly ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w",
                  .isCpu = isCpu,
                  .hasF64 = propertyOf<cl_device_fp_config>(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
                  .hasF16 = has("cl_khr_fp16"),
                  .hasPtx = has("cl_nv_compiler_options") && propertyOf<cl_uint>(id, kNvidiaMajorVersion) >= 8,
                  .hasSubgroups = has("cl_khr_subgroup_shuffle"),
                  .standard = text(CL_DEVICE_VERSION).starts_with("OpenCL 2") ? "-cl-std=CL2.0" : "-cl-std=CL3.0",
                  .group = isCpu ? 1 : largestGroup,
                  .largestGroup = largestGroup,
                  .units = std::max(1, static_cast<int>(propertyOf<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS))),
                  .floatLanes = static_cast<int>(propertyOf<cl_uint>(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)),
                  .memoryBytes = propertyOf<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_SIZE),
                  .largestAllocation = propertyOf<cl_ulong>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                  .localBytes = propertyOf<cl_ulong>(id, CL_DEVICE_LOCAL_MEM_SIZE),
                  .interpretedWork = isCpu ? 1 << 21 : 0};
    traits.description = fmt::format(
        "{} ({}, {} {}{})", name, isCpu ? "a CPU" : fmt::format("{} compute units", traits.units),
        queriedText(cl().GetPlatformInfo, platform, CL_PLATFORM_NAME), driver, traits.hasF64 ? "" : ", no F64");
    return traits;
}

std::vector<cl_platform_id> findPlatforms() try {
    cl_uint count = 0;
    CL_CALL(GetPlatformIDs, 0, nullptr, &count);
    std::vector<cl_platform_id> platforms(count);
    CL_CALL(GetPlatformIDs, count, platforms.data(), nullptr);
    return platforms;
} catch (const Failure &) {
    return {};
}

} // namespace

Traits withFeatures(Traits traits) {
    const char *setting = std::getenv("INFINI_OPENCL_FEATURES");
    std::istringstream words(setting != nullptr ? setting : "");
    for (std::string word; std::getline(words, word, ',');) {
        if (word == "gpu") {
            traits.group = traits.largestGroup;
            traits.interpretedWork = 0;
        } else if (word == "no-interpreter") {
            traits.interpretedWork = 0;
        } else if (word == "no-f64") {
            traits.hasF64 = false;
        } else if (word == "portable") {
            traits.hasF16 = traits.hasPtx = traits.hasSubgroups = false;
        } else {
            throw Failure(
                INFINI_STATUS_BAD_PARAM,
                fmt::format("INFINI_OPENCL_FEATURES has \"{}\"; need gpu, no-interpreter, no-f64 or portable", word));
        }
    }
    return traits;
}

std::vector<Traits> findDevices() {
    std::vector<Traits> found;
    for (const cl_device_type type : {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU}) {
        for (cl_platform_id platform : findPlatforms()) {
            cl_uint count = 0;
            if (cl().GetDeviceIDs(platform, type, 0, nullptr, &count) != CL_SUCCESS) continue;
            std::vector<cl_device_id> ids(count);
            if (cl().GetDeviceIDs(platform, type, count, ids.data(), nullptr) != CL_SUCCESS) continue;
            for (cl_device_id id : ids) {
                if (std::ranges::count(found, id, &Traits::id) == 0) found.push_back(traitsOf(platform, id));
            }
        }
    }
    return found;
}

} // namespace infini::opencl
