#include "examples/support/safetensors.h"

namespace example {

nlohmann::json readJson(const std::filesystem::path &path) {
    std::ifstream file(path);
    if (!file) throw std::runtime_error("cannot open " + path.string());
    try {
        return nlohmann::json::parse(file);
    } catch (const nlohmann::json::exception &error) {
        throw std::runtime_error(path.string() + ": " + error.what());
    }
}

Safetensors::Safetensors(const std::filesystem::path &path) : path_(path), file_(path, std::ios::binary) {
    if (!file_) refuse("cannot open it");
    const uint64_t fileBytes = std::filesystem::file_size(path);
    uint64_t headerBytes = 0;
    if (!file_.read(reinterpret_cast<char *>(&headerBytes), sizeof(headerBytes)) ||
        headerBytes > fileBytes - sizeof(headerBytes)) {
        refuse("it is truncated, or not a safetensors file");
    }
    std::string text(headerBytes, '\0');
    file_.read(text.data(), std::ssize(text));
    header_ = nlohmann::json::parse(text, nullptr, false);
    if (!header_.is_object()) refuse("its header is not a JSON object");
    dataStart_ = sizeof(headerBytes) + headerBytes;
    dataBytes_ = fileBytes - dataStart_;
}

Tensor Safetensors::load(const std::string &name) {
    if (!header_.contains(name)) refuse("it has no tensor " + name);
    const nlohmann::json &entry = header_[name];
    const auto dtypeName = entry.at("dtype").get<std::string>();
    const std::optional<infiniDtype_t> dtype = floatTypeNamed(dtypeName);
    if (!dtype) refuse(name + " is " + dtypeName + "; need F32, F16 or BF16");
    const auto [begin, end] = entry.at("data_offsets").get<std::pair<uint64_t, uint64_t>>();
    if (begin > end || end > dataBytes_) refuse("it is truncated before the end of " + name);

    const auto shape = entry.at("shape").get<Shape>();
    auto size = static_cast<double>(sizeOf(*dtype)); // Cannot overflow.
    for (const size_t extent : shape) size *= static_cast<double>(extent);
    if (size != static_cast<double>(end - begin)) refuse("the size of " + name + " does not match its shape");
    Tensor tensor(*dtype, shape);
    std::vector<char> bytes(end - begin);
    if (!file_.seekg(static_cast<std::streamoff>(dataStart_ + begin)).read(bytes.data(), std::ssize(bytes)))
        refuse("cannot read " + name);
    tensor.upload(bytes.data());
    return tensor;
}

Checkpoint::Checkpoint(const std::filesystem::path &folder) : folder_(folder) {
    const std::filesystem::path index = folder / "model.safetensors.index.json";
    if (std::filesystem::exists(folder / kSingleFile)) return;
    if (!std::filesystem::exists(index))
        throw std::runtime_error(folder.string() + " has neither " + kSingleFile + " nor an index of shards");
    shards_ = readJson(index).value("weight_map", nlohmann::json::object());
}

Tensor Checkpoint::load(const std::string &name) {
    if (shards_.is_object() && !shards_.contains(name))
        throw std::runtime_error(folder_.string() + ": no shard has the tensor " + name);
    const std::string file = shards_.is_object() ? shards_[name].get<std::string>() : kSingleFile;
    return files_.try_emplace(file, folder_ / file).first->second.load(name);
}

void Safetensors::refuse(const std::string &reason) const { throw std::runtime_error(path_.string() + ": " + reason); }

} // namespace example
