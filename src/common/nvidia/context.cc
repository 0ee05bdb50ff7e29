#include "common/nvidia/context.h"

#include "common/error.h"
#include "common/immortal.h"

#include <atomic>
#include <vector>

namespace infini::cuda {

Context primaryContext(int ordinal) {
    const Driver &api = driver();
    REQUIRE(ordinal >= 0 && ordinal < api.deviceCount, kDeviceNotFound, "there is no NVIDIA device {}; the count is {}",
            ordinal, api.deviceCount);
    static auto &contexts = immortal<std::vector<std::atomic<Context>>>(api.deviceCount);
    Context context = contexts[ordinal].load();
    if (context == nullptr) { // Threads that race here retain the same context twice, which is harmless.
        int device = 0;
        check(api.deviceGet(&device, ordinal), "find the device");
        check(api.primaryCtxRetain(&context, device), "open the device");
        contexts[ordinal].store(context);
    }
    return context;
}

} // namespace infini::cuda
