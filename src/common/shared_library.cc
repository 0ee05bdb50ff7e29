#include "common/shared_library.h"

#include "common/error.h"
#include "common/log.h"

#include <dlfcn.h>
#include <link.h>

namespace infini {

SharedLibrary::SharedLibrary(void *handle) : handle_(handle) {
    const link_map *map = nullptr;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0) path_ = map->l_name;
    log("using {}", path_.native());
}

SharedLibrary SharedLibrary::open(const std::vector<std::string> &names,
                                  const std::vector<std::filesystem::path> &directories, const char *advice) {
    constexpr int kFlags = RTLD_LAZY | RTLD_LOCAL;
    for (const std::string &name : names) {
        if (void *handle = dlopen(name.c_str(), kFlags | RTLD_NOLOAD)) return SharedLibrary(handle);
    }
    std::vector<std::filesystem::path> candidates(names.begin(), names.end());
    for (const auto &directory : directories) {
        for (const std::string &name : names) candidates.push_back(directory / name);
    }
    std::string tried;
    for (const auto &candidate : candidates) {
        if (void *handle = dlopen(candidate.c_str(), kFlags)) return SharedLibrary(handle);
        tried += fmt::format("\n  {}", dlerror());
    }
    fail(kDeviceNotFound, "cannot load {}; {}. Tried:{}", names.front(), advice, tried);
}

bool SharedLibrary::has(const char *symbol) const { return dlsym(handle_, symbol) != nullptr; }

void *SharedLibrary::find(const char *symbol) const {
    void *address = dlsym(handle_, symbol);
    REQUIRE(address != nullptr, kDeviceNotFound, "{} is too old: it lacks {}", path_.native(), symbol);
    return address;
}

} // namespace infini
