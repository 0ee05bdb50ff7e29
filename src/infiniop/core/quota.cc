#include "infiniop/core/quota.h"

#include "common/arithmetic.h"

#include <fstream>
#include <string>

namespace infini {
namespace {

namespace fs = std::filesystem;

// An unlimited group says "max" in version 2 and -1 in version 1.
std::optional<int> quotaOfGroup(const fs::path &group) {
    int64_t quota = 0;
    int64_t period = 0;
    if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
        std::ifstream(group / "cpu.cfs_quota_us") >> quota;
        std::ifstream(group / "cpu.cfs_period_us") >> period;
    }
    if (quota <= 0 || period <= 0) return std::nullopt;
    return static_cast<int>(ceilDiv(quota, period));
}

} // namespace

std::optional<int> readCpuQuota(const fs::path &membership, const fs::path &mount) {
    std::optional<int> least;
    std::ifstream file(membership);
    for (std::string id, controllers, path;
         std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
        if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
        // Any ancestor may set the limit, and in a container the mount point is the group itself.
        for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
            const std::optional<int> quota = quotaOfGroup(mount / controllers / group);
            if (quota && (!least || *quota < *least)) least = quota;
            if (group.empty()) break;
        }
    }
    return least;
}

} // namespace infini
