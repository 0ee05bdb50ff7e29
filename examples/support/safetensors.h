#pragma once

#include "examples/support/tensor.h"

#include <nlohmann/json.hpp>

#include <filesystem>
#include <fstream>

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

} // namespace example
