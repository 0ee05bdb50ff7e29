#pragma once

#include "examples/support/tensor.h"

#include <nlohmann/json.hpp>

#include <filesystem>
#include <fstream>
#include <map>

namespace example {

nlohmann::json readJson(const std::filesystem::path &path);

// A .safetensors file: the length of a JSON header, that header, and the tensors' bytes.
class Safetensors {
public:
    explicit Safetensors(const std::filesystem::path &path);

    // Copies a tensor of F32, F16 or BF16 to the current device.
    Tensor load(const std::string &name);

private:
    [[noreturn]] void refuse(const std::string &reason) const;

    std::filesystem::path path_;
    std::ifstream file_;
    nlohmann::json header_;
    uint64_t dataStart_ = 0;
    uint64_t dataBytes_ = 0;
};

// A model folder's weights, in one file or in shards.
class Checkpoint {
public:
    explicit Checkpoint(const std::filesystem::path &folder);

    Tensor load(const std::string &name);

private:
    static constexpr const char *kSingleFile = "model.safetensors";

    std::filesystem::path folder_;
    nlohmann::json shards_; // From a tensor's name to its file; null without shards.
    std::map<std::string, Safetensors> files_;
};

} // namespace example
