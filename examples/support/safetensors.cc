#include "examples/support/safetensors.h"

#include <set>

namespace example {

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

Tensor Safetensors::load(const std::string &name, bool mayBeCodes) {
    static const std::map<std::string, infiniDtype_t> kCodes{{"U8", INFINI_DTYPE_U8},
                                                             {"I8", INFINI_DTYPE_I8},
                                                             {"I32", INFINI_DTYPE_I32},
                                                             {"I64", INFINI_DTYPE_I64},
                                                             {"F8_E4M3", INFINI_DTYPE_F8}};
    const nlohmann::json &entry = header_.at(name);
    const auto dtypeName = entry.at("dtype").get<std::string>();
    const std::optional<infiniDtype_t> dtype =
        mayBeCodes && kCodes.contains(dtypeName) ? kCodes.at(dtypeName) : floatTypeNamed(dtypeName);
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

std::vector<std::string> Safetensors::names() const {
    std::vector<std::string> all;
    for (const auto &entry : header_.items()) all.push_back(entry.key());
    return all;
}

Checkpoint::Checkpoint(const std::filesystem::path &folder, std::string basePrefix)
    : folder_(folder), basePrefix_(std::move(basePrefix)) {
    const std::string single = "model.safetensors";
    const auto usual = std::filesystem::exists(folder / single) ? single : single + ".index.json";
    const auto chosen = Settings(folder / "config.json").get("transformers_weights", usual);
    if (chosen == usual && !std::filesystem::exists(folder / chosen))
        throw std::runtime_error(folder.string() + " has neither " + single + " nor an index of shards");

    std::set<std::string> files{chosen};
    isSharded_ = chosen.ends_with(".json");
    if (isSharded_) {
        const Settings shards = Settings(folder / chosen).object("weight_map");
        files.clear();
        for (const auto &entry : shards.all().items()) files.insert(shards.get<std::string>(entry.key()));
    }
    // As in transformers, the index says only which files there are.
    for (const std::string &name : files) {
        const auto file = std::make_shared<Safetensors>(folder / name);
        for (const std::string &stored : file->names()) tensors_[keyOf(stored)] = {file, stored};
    }
}

std::string Checkpoint::keyOf(std::string name) const {
    if (name.starts_with(basePrefix_)) name.erase(0, basePrefix_.size());
    if (name.ends_with("LayerNorm.gamma")) name.replace(name.rfind('.'), std::string::npos, ".weight");
    if (name.ends_with("LayerNorm.beta")) name.replace(name.rfind('.'), std::string::npos, ".bias");
    return name;
}

Tensor Checkpoint::load(const std::string &name, bool mayBeCodes) const {
    if (!has(name))
        throw std::runtime_error(folder_.string() +
                                 (isSharded_ ? ": no shard has the tensor " : ": it has no tensor ") + name);
    const auto &[file, stored] = tensors_.at(keyOf(name));
    return file->load(stored, mayBeCodes);
}

void Safetensors::refuse(const std::string &reason) const { throw std::runtime_error(path_.string() + ": " + reason); }

} // namespace example
