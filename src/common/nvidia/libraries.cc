#include "common/nvidia/libraries.h"

#include "common/environment.h"
#include "common/error.h"
#include "common/nvidia/driver.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>

namespace infini::nvidia {
namespace {

namespace fs = std::filesystem;

void addIfPresent(std::vector<fs::path> &directories, const fs::path &directory) {
    std::error_code ignored;
    if (fs::is_directory(directory, ignored) && std::ranges::find(directories, directory) == directories.end()) {
        directories.push_back(directory);
    }
}

// Python's package folders: those that loaded libraries came from, and those of the active environment.
std::vector<fs::path> sitePackages() {
    std::vector<std::string> loaded;
    dl_iterate_phdr(
        [](dl_phdr_info *info, size_t, void *names) {
            static_cast<std::vector<std::string> *>(names)->emplace_back(info->dlpi_name);
            return 0;
        },
        &loaded);

    std::vector<fs::path> sites;
    for (const std::string &name : loaded) {
        constexpr std::string_view kEnding = "-packages/"; // site-packages or dist-packages
        const size_t at = name.rfind(kEnding);
        if (at != std::string::npos) addIfPresent(sites, name.substr(0, at + kEnding.size() - 1));
    }
    for (const char *variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
        if (environment(variable).empty()) continue;
        std::error_code ignored;
        for (const auto &entry : fs::directory_iterator(fs::path(environment(variable)) / "lib", ignored)) {
            addIfPresent(sites, entry.path() / "site-packages");
        }
    }
    return sites;
}

std::vector<fs::path> searchDirectories(std::string_view package) {
    std::vector<fs::path> directories;
    for (const std::string_view root : {environment("CUDA_HOME"), environment("CUDA_PATH"), environment("CONDA_PREFIX"),
                                        std::string_view("/usr/local/cuda")}) {
        if (root.empty()) continue;
        addIfPresent(directories, fs::path(root) / "lib64");
        addIfPresent(directories, fs::path(root) / "lib");
    }
    for (const fs::path &site : sitePackages()) {
        addIfPresent(directories, site / "nvidia/cu13/lib");
        addIfPresent(directories, site / "nvidia" / package / "lib");
    }
    return directories;
}

} // namespace

SharedLibrary openToolkitLibrary(const ToolkitLibrary &library, const SharedLibrary::Penalty &penaltyOf) {
    if (library.version != 0) {
        return SharedLibrary::open({fmt::format("lib{}.so.{}", library.stem, library.version)},
                                   searchDirectories(library.package), library.advice, penaltyOf);
    }
    const cuda::Driver *driver = cuda::findDriver();
    std::vector<std::string> names;
    std::string advice = library.advice;
    if (driver == nullptr || driver->version >= 13000) {
        names.push_back(fmt::format("lib{}.so.13", library.stem));
    } else {
        advice += fmt::format(" (the driver is for CUDA {}.{}, so it cannot use a CUDA 13 copy)",
                              driver->version / 1000, driver->version % 1000 / 10);
    }
    names.push_back(fmt::format("lib{}.so.12", library.stem));
    return SharedLibrary::open(names, searchDirectories(library.package), advice.c_str(), penaltyOf);
}

} // namespace infini::nvidia
