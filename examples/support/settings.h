#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>

namespace example {

nlohmann::json readJson(const std::filesystem::path &path);

// A JSON object of a model's settings. Each error names its origin and the key.
class Settings {
public:
    explicit Settings(const std::filesystem::path &file) : Settings(readJson(file), file.string()) {}
    Settings(nlohmann::json values, std::string origin);

    // Configurations write null for a default, too.
    bool has(const std::string &key) const { return values_.contains(key) && !values_[key].is_null(); }
    // Whether it says more than `neutral` does, or than an empty list or object.
    bool differs(const std::string &key, const nlohmann::json &neutral = nullptr) const;

    template <class T> T get(const std::string &key) const try {
        return values_.value(key, nlohmann::json()).get<T>();
    } catch (const nlohmann::json::type_error &) {
        refuseValue(key, std::string("a ") + nlohmann::json(T{}).type_name());
    }
    template <class T> T get(const std::string &key, T otherwise) const { return has(key) ? get<T>(key) : otherwise; }
    // From 1 to 2^24. It must be there if `otherwise` is 0.
    size_t size(const std::string &key, size_t otherwise = 0) const;
    // Empty if it is not there.
    Settings object(const std::string &key) const;
    const nlohmann::json &all() const { return values_; }

    // Throws that the feature is not supported.
    void refuseIf(bool condition, const std::string &feature) const;
    // The same for the key, if it differs().
    void require(const std::string &key, const nlohmann::json &neutral = nullptr) const;
    [[noreturn]] void refuseValue(const std::string &key, const std::string &needed) const;

private:
    nlohmann::json values_;
    std::string origin_;
};

// A folder's config.json. Throws for what would make transformers load any model otherwise than as it is stored.
Settings modelSettingsIn(const std::filesystem::path &folder);

} // namespace example
