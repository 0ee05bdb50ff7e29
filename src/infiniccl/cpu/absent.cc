// The CPU's back end in a build without Gloo.
#include "infiniccl/communicator.h"

namespace infini::ccl {

constexpr Backend kCpuBackend{
    [](int /*id*/) { fail(kUnsupportedDevice, "this build has no Gloo, which collectives on the CPU need"); }};
const Registration kCpuRegistration(toString(INFINI_DEVICE_CPU), kCpuBackend);

} // namespace infini::ccl
