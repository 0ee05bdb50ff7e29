#include "common/faults.h"
#include "common/immortal.h"
#include "common/log.h"
#include "infinirt/plugin/plugins.h"

#include <dlfcn.h>
#include <elf.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <set>
#include <sstream>
#include <vector>

namespace infini::rt {
namespace {

namespace fs = std::filesystem;

// Resolved as the library loads, since its path may be relative to a working directory that changes.
const char *const kOwnPath = [] {
    Dl_info library{};
    return dladdr(&kOwnPath, &library) != 0 ? realpath(library.dli_fname, nullptr) : nullptr;
}();

infiniStatus_t setError(infiniStatus_t status, const char *message) {
    infiniSetLastError(message);
    return status;
}

void reportFault(infiniDevice_t type, int device, const infiniopIndexRange_t *range, int64_t index) {
    const Plugin *plugin = findPlugin(type);
    if (plugin != nullptr && device >= 0 && device < Plugin::kMostDevices)
        recordFault(plugin->faults[device],
                    {range->operator_name, range->tensor_name, index, range->least, range->most});
}

constexpr infiniopPluginHost_t kHost{INFINIOP_PLUGIN_VERSION, setError, reportFault};

template <class... Functions> bool hasAll(Functions *...functions) { return ((functions != nullptr) && ...); }

void requireValid(const infiniopPlugin_t &t) {
    REQUIRE(t.version == INFINIOP_PLUGIN_VERSION, kBadParam, "it has version {} of <infiniop/plugin.h>; need {}",
            t.version, INFINIOP_PLUGIN_VERSION);
    const int type = t.type;
    const bool isNew = type >= kFirstNewDeviceType && type < kDeviceTypeLimit;
    REQUIRE(isNew || (type > INFINI_DEVICE_NVIDIA && type < INFINI_DEVICE_TYPE_COUNT), kBadParam,
            "its type is {}; need 2 to 10, or 64 to 127", type);
    REQUIRE(findPlugin(t.type) == nullptr, kBadParam, "an earlier plug-in has its type, {}", t.type);
    if (isNew) {
        const std::string_view name = t.name != nullptr ? t.name : "";
        REQUIRE(!name.empty() && name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == name.npos,
                kBadParam, "its name is \"{}\"; need capitals, digits and underscores", name);
        bool isTaken = name == "CUDA" || findService<Runtime>(name) != nullptr;
        for (int other = 0; other < INFINI_DEVICE_TYPE_COUNT; ++other)
            isTaken = isTaken || name == toString(static_cast<infiniDevice_t>(other));
        REQUIRE(!isTaken, kBadParam, "another type has its name, {}", name);
    }
    REQUIRE(hasAll(t.count_devices, t.open_device, t.memory_info, t.synchronize, t.create_stream, t.destroy_stream,
                   t.synchronize_stream, t.wait_for_event, t.create_event, t.destroy_event, t.record_event,
                   t.query_event, t.synchronize_event, t.elapsed_time, t.allocate, t.release, t.owns, t.copy, t.fill,
                   t.create_kernel, t.run_kernel, t.destroy_kernel),
            kBadParam, "a function in its table is NULL");
}

// The dynamic loader maps a file that was cut short, and then dies of SIGBUS. Its section headers come last.
void requireWholeLibrary(const fs::path &file) {
    Elf64_Ehdr header{};
    std::ifstream(file, std::ios::binary).read(reinterpret_cast<char *>(&header), sizeof(header));
    const bool isElf = std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
    REQUIRE(isElf, kBadParam, "it is not a shared library");
    REQUIRE(header.e_ident[EI_CLASS] != ELFCLASS64 ||
                header.e_shoff + size_t{header.e_shnum} * header.e_shentsize <= fs::file_size(file),
            kBadParam, "it is cut short");
}

void load(const fs::path &file) {
    requireWholeLibrary(file);
    void *library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    REQUIRE(library != nullptr, kBadParam, "{}", dlerror());
    const auto init = reinterpret_cast<decltype(&infiniopPluginInit)>(dlsym(library, "infiniopPluginInit"));
    REQUIRE(init != nullptr, kBadParam, "it does not export infiniopPluginInit");
    const infiniopPlugin_t *table = init(&kHost);
    REQUIRE(table != nullptr, kBadParam, "infiniopPluginInit returned NULL");
    requireValid(*table);

    const Plugin &plugin = *new Plugin{*table};
    const char *name = table->type < INFINI_DEVICE_TYPE_COUNT ? toString(table->type) : table->name;
    immortal<Registration>(name, plugin);
    immortal<Registration>(name, makeRuntime(plugin));
    log("using {} for {}", file.native(), name);
}

template <class Work> void orComplain(const fs::path &path, const Work &work) {
    try {
        work();
    } catch (const std::exception &error) {
        std::fprintf(stderr, "[infini] cannot load plug-ins from %s: %s\n", path.c_str(), error.what());
    }
}

void loadFolder(const fs::path &folder, std::set<fs::path> &seen) {
    REQUIRE(folder.is_absolute(), kBadParam, "INFINI_PLUGIN_PATH needs absolute folders");
    const std::set<fs::path> files(fs::directory_iterator(folder), {});
    for (const fs::path &file : files) {
        if (!file.filename().native().starts_with("libinfiniop-") || file.extension() != ".so") continue;
        orComplain(file, [&] {
            if (seen.insert(fs::canonical(file)).second) load(file);
        });
    }
}

} // namespace

void loadPlugins() {
    static constinit std::once_flag once;
    std::call_once(once, [] {
        std::vector<fs::path> folders;
        const char *listed = secure_getenv("INFINI_PLUGIN_PATH");
        std::istringstream entries(listed != nullptr ? listed : "");
        for (std::string entry; std::getline(entries, entry, ':');) {
            if (!entry.empty()) folders.emplace_back(entry);
        }
        if (kOwnPath != nullptr) folders.push_back(fs::path(kOwnPath).parent_path());
        std::set<fs::path> seen;
        for (const fs::path &folder : folders) orComplain(folder, [&] { loadFolder(folder, seen); });
    });
}

} // namespace infini::rt
