#include "infiniop/devices/upload.h"

#include "infiniop/devices/nvidia/cuda/upload.h"
#include "infiniop/devices/nvidia/device.h"

#include <algorithm>

namespace infini::nvidia {
namespace {

// A kernel's parameters are copied at its launch, also into a graph. A queued copy would read the array later.
Plan<UploadArgs> planUploadInLaunches(const infini::Device &device, int count) {
    const Kernel kernel = static_cast<const Device &>(device).load(
        {.file = "infiniop/devices/nvidia/cuda/upload.cuh", .kernels = {"uploadPointers"}})[0];
    return {.run = [count, kernel](const UploadArgs &args, Context context) {
        for (int first = 0; first < count; first += LaunchPointers::kMost) {
            const int part = std::min(LaunchPointers::kMost, count - first);
            LaunchPointers pointers{};
            std::copy_n(args.pointers + first, part, pointers.of);
            const void **table = args.table + first;
            kernel.launch({1, part}, context.stream, &table, &pointers);
        }
    }};
}

constexpr Uploader kUploader{planUploadInLaunches};
const Registration kUploaderRegistration(toString(Device::kType), kUploader);

} // namespace
} // namespace infini::nvidia
