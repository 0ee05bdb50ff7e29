// The CPU's back end in a build without Gloo.
#include "infiniccl/communicator.h"

namespace infini::ccl {

const Backend kCpuBackend{
    [](int /*id*/) { fail(kUnsupportedDevice, "this build has no Gloo, which collectives on the CPU need"); }};

} // namespace infini::ccl
