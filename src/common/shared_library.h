#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace infini {

// A vendor library that is opened at run time and never closed.
class SharedLibrary {
public:
    // How badly a copy suits its user; 0 if no other could be better.
    using Penalty = std::function<int(const SharedLibrary &)>;

    // Tries those of `names` that are already in the process, then the loader's path, then `directories`, and takes
    // the first with the least penalty. The error lists all that was tried, followed by `advice`.
    static SharedLibrary open(const std::vector<std::string> &names,
                              const std::vector<std::filesystem::path> &directories, const char *advice,
                              const Penalty &penaltyOf = {});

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
