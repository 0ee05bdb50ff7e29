#include "common/shared_library.h"

#include "common/error.h"
#include "common/log.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <limits>
#include <optional>

namespace infini {

SharedLibrary::SharedLibrary(void *handle) : handle_(handle) {
    const link_map *map = nullptr;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0) path_ = map->l_name;
}

SharedLibrary SharedLibrary::open(const std::vector<std::string> &names,
                                  const std::vector<std::filesystem::path> &directories, const char *advice,
                                  const Penalty &penaltyOf) {
    std::vector<std::pair<std::filesystem::path, int>> candidates;
    for (const int flags : {RTLD_NOLOAD, 0}) {
        for (const std::string &name : names) candidates.emplace_back(name, flags);
    }
    for (const auto &directory : directories) {
        for (const std::string &name : names) candidates.emplace_back(directory / name, 0);
    }
    std::optional<SharedLibrary> best;
    int least = std::numeric_limits<int>::max();
    std::string tried;
    for (const auto &[candidate, flags] : candidates) {
        if (void *handle = dlopen(candidate.c_str(), RTLD_LAZY | RTLD_LOCAL | flags)) {
            const SharedLibrary library(handle);
            const int penalty = penaltyOf ? penaltyOf(library) : 0;
            if (penalty < least) best = library;
            least = std::min(least, penalty);
            if (least == 0) break;
        } else if (flags != RTLD_NOLOAD) {
            tried += fmt::format("\n  {}", dlerror());
        }
    }
    if (!best) fail(kDeviceNotFound, "cannot load {}; {}. Tried:{}", names.front(), advice, tried);
    log("using {}", best->path_.native());
    return *best;
}

bool SharedLibrary::has(const char *symbol) const { return dlsym(handle_, symbol) != nullptr; }

void *SharedLibrary::find(const char *symbol) const {
    void *address = dlsym(handle_, symbol);
    REQUIRE(address != nullptr, kDeviceNotFound, "{} is too old: it lacks {}", path_.native(), symbol);
    return address;
}

} // namespace infini
