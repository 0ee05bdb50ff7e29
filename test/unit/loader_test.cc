#include "infiniop/devices/nvidia/device.h"

#include <gtest/gtest.h>

namespace infini::nvidia {
namespace {

// Each change makes the module invalid, so a load that succeeds has taken the first one's kernel from memory.
TEST(Loader, RemembersAKernelByAllOfItsModule) {
    std::optional<Device> device;
    if (guard("", [&] { device.emplace("sm_80"); }) != INFINI_STATUS_SUCCESS) GTEST_SKIP() << "needs NVRTC";
    const ModuleSpec valid{.file = "infiniop/devices/nvidia/cuda/types.cuh",
                           .kernels = {"empty"},
                           .generated = "__global__ void empty() {}\n"};
    device->load(valid);

    std::vector<ModuleSpec> changed(3, valid);
    changed[0].file = "absent.cuh";
    changed[1].formula = "absent.h";
    changed[2].architectureSpecific = true;
    for (const ModuleSpec &spec : changed) EXPECT_THROW(device->load(spec), Error);
}

} // namespace
} // namespace infini::nvidia
