#include "examples/support/safetensors.h"

#include <map>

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
    static const std::map<std::string, infiniDtype_t> kDtypes{
        {"F32", INFINI_DTYPE_F32}, {"F16", INFINI_DTYPE_F16}, {"BF16", INFINI_DTYPE_BF16}};
    if (!header_.contains(name)) refuse("it has no tensor " + name);
    const nlohmann::json &entry = header_[name];
    const auto dtypeName = entry.at("dtype").get<std::string>();
    if (!kDtypes.contains(dtypeName)) refuse(name + " is " + dtypeName + "; need F32, F16 or BF16");
    const auto [begin, end] = entry.at("data_offsets").get<std::pair<uint64_t, uint64_t>>();
    if (begin > end || end > dataBytes_) refuse("it is truncated before the end of " + name);

    Tensor tensor(kDtypes.at(dtypeName), entry.at("shape").get<Shape>());
    if (tensor.bytes() != end - begin) refuse("the size of " + name + " does not match its shape");
    std::vector<char> bytes(end - begin);
    if (!file_.seekg(static_cast<std::streamoff>(dataStart_ + begin)).read(bytes.data(), std::ssize(bytes)))
        refuse("cannot read " + name);
    tensor.upload(bytes.data());
    return tensor;
}

void Safetensors::refuse(const std::string &reason) const { throw std::runtime_error(path_.string() + ": " + reason); }

} // namespace example
