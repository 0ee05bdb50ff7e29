#include "infiniop/devices/jit/sources.h"

#include <algorithm>

namespace infini::jit {

std::vector<SourceFile> embeddedIncludesOf(std::string_view text) {
    constexpr std::string_view kDirective = "#include \"";
    const std::span<const SourceFile> all = embeddedSources();
    std::vector<SourceFile> found;
    for (size_t scanned = 0;; text = found[scanned++].text) {
        for (size_t at = 0; (at = text.find(kDirective, at)) != std::string_view::npos;) {
            at += kDirective.size();
            const std::string_view name = text.substr(at, text.find('"', at) - at);
            const auto file = std::ranges::find(all, name, &SourceFile::name);
            if (file != all.end() && std::ranges::count(found, name, &SourceFile::name) == 0) found.push_back(*file);
        }
        if (scanned == found.size()) return found;
    }
}

} // namespace infini::jit
