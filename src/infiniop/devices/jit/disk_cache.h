#pragma once

#include "infiniop/devices/jit/program.h"

#include <cstdint>
#include <filesystem>
#include <optional>

namespace infini::jit {

// Compiled kernels, one file each, shared by any number of processes without locks. It is only an optimisation:
// an entry that is missing, damaged, unreadable or of another version is a miss, and a failed write is dropped.
class DiskCache {
public:
    // An empty directory, or a capacity of 0, keeps nothing.
    DiskCache(std::filesystem::path directory, int64_t capacityBytes)
        : directory_(std::move(directory)), capacityBytes_(capacityBytes) {}
    static DiskCache fromEnvironment();

    std::optional<Binary> find(const std::string &key) const;
    void store(const std::string &key, const Binary &binary) const;
    // Whether it has no entry yet, but could keep one.
    bool isNew() const;

private:
    std::filesystem::path pathOf(const std::string &key) const;
    void evictLeastRecentlyUsed() const;

    std::filesystem::path directory_;
    int64_t capacityBytes_;
};

} // namespace infini::jit
