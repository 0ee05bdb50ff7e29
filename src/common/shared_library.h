#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace infini {

// A vendor library that is opened at run time and never closed.
class SharedLibrary {
public:
    // Takes the first of `names` that is already in the process, or else on the loader's path, or else in one of
    // `directories`. The error lists all that was tried, followed by `advice`.
    static SharedLibrary open(const std::vector<std::string> &names,
                              const std::vector<std::filesystem::path> &directories, const char *advice);

    template <class Function> void bind(Function *&function, const char *symbol) const {
        function = reinterpret_cast<Function *>(find(symbol));
    }
    bool has(const char *symbol) const;
    const std::filesystem::path &path() const { return path_; }

private:
    explicit SharedLibrary(void *handle);
    void *find(const char *symbol) const;

    void *handle_;
    std::filesystem::path path_;
};

} // namespace infini
