#include "examples/support/settings.h"

#include <fstream>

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

Settings::Settings(nlohmann::json values, std::string origin) : values_(std::move(values)), origin_(std::move(origin)) {
    if (!values_.is_object()) throw std::runtime_error(origin_ + " is not a JSON object");
}

bool Settings::differs(const std::string &key, const nlohmann::json &neutral) const {
    return has(key) && !values_[key].empty() && values_[key] != neutral;
}

size_t Settings::size(const std::string &key, size_t otherwise) const {
    if (!has(key) && otherwise > 0) return otherwise;
    constexpr size_t kLargest = 1 << 24;
    if (!has(key) || !values_[key].is_number_unsigned() || values_[key] == 0 || values_[key] > kLargest)
        refuseValue(key, "a whole number from 1 to 2^24");
    return values_[key];
}

Settings Settings::object(const std::string &key) const {
    return {has(key) ? values_[key] : nlohmann::json::object(), origin_ + ": " + key};
}

void Settings::refuseIf(bool condition, const std::string &feature) const {
    if (condition) throw std::runtime_error(origin_ + ": " + feature + " is not supported");
}

void Settings::require(const std::string &key, const nlohmann::json &neutral) const {
    if (differs(key, neutral)) refuseIf(true, key + " = " + values_[key].dump());
}

void Settings::refuseValue(const std::string &key, const std::string &needed) const {
    const nlohmann::json value = values_.value(key, nlohmann::json("missing"));
    throw std::runtime_error(origin_ + ": " + key + " is " +
                             (value.is_string() ? value.get<std::string>() : value.dump()) + "; need " + needed);
}

Settings modelSettingsIn(const std::filesystem::path &folder) {
    Settings config(folder / "config.json");
    config.refuseIf(std::filesystem::exists(folder / "adapter_config.json"),
                    "an adapter that is not merged (adapter_config.json)");
    config.require("configuration_files");
    config.require("per_layer_config");
    return config;
}

} // namespace example
