#pragma once

#include "examples/support/settings.h"
#include "examples/support/tensor.h"

#include <fstream>
#include <map>

namespace example {

// A .safetensors file: the length of a JSON header, that header, and the tensors' bytes.
class Safetensors {
public:
    explicit Safetensors(const std::filesystem::path &path);

    std::vector<std::string> names() const;
    // Copies a tensor to the current device. It is of F32, F16 or BF16, unless it `mayBeCodes`.
    Tensor load(const std::string &name, bool mayBeCodes = false);

private:
    [[noreturn]] void refuse(const std::string &reason) const;

    std::filesystem::path path_;
    std::ifstream file_;
    nlohmann::json header_;
    uint64_t dataStart_ = 0;
    uint64_t dataBytes_ = 0;
};

// A model folder's weights, in one file or in shards, under any of the names that transformers takes for them.
class Checkpoint {
public:
    // A model that is saved with a head has `basePrefix`, such as "model.", before the names of its other tensors.
    Checkpoint(const std::filesystem::path &folder, std::string basePrefix);

    bool has(const std::string &name) const { return tensors_.contains(keyOf(name)); }
    Tensor load(const std::string &name) const { return load(name, false); }
    // Also of integers or F8.
    Tensor loadAsStored(const std::string &name) const { return load(name, true); }

private:
    Tensor load(const std::string &name, bool mayBeCodes) const;
    std::string keyOf(std::string name) const;

    std::filesystem::path folder_;
    std::string basePrefix_;
    bool isSharded_ = false;
    std::map<std::string, std::pair<std::shared_ptr<Safetensors>, std::string>> tensors_; // Files, and names in them.
};

} // namespace example
