#include "infiniop/devices/nvidia/raw/source.h"

#include "common/error.h"
#include "common/immortal.h"
#include "infiniop/core/memo.h"
#include "infiniop/devices/jit/build.h"
#include "infiniop/devices/nvidia/compiler.h"
#include "infiniop/devices/nvidia/raw/headers.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <span>

namespace infini::raw {
namespace {

using jit::SourceFile;

constexpr size_t kMaxTextBytes = 16 << 20;

template <class T> std::span<const T> listOf(const T *items, size_t count, const char *name) {
    REQUIRE(items != nullptr || count == 0, kNullPointer, "{} is NULL, but its count is {}", name, count);
    return {items, count};
}

std::vector<std::string> stringsOf(const char *const *items, size_t count, const char *name) {
    std::vector<std::string> strings;
    for (const char *item : listOf(items, count, name))
        strings.push_back(cleanText(item, fmt::format("one of the {}", name)));
    return strings;
}

// Whether the compiler may read files of the user's from disk, whose changes no cache key would notice.
bool readsUsersFiles(const jit::Program &program) {
    const auto addsFiles = [](std::string_view option) {
        option.remove_prefix(std::min(option.find_first_not_of("- "), option.size()));
        return option.starts_with('I') || option.starts_with("include") || option.starts_with("pre-include");
    };
    // A macro may stand for any path.
    const auto includesByPath = [](const SourceFile &file) {
        const std::string_view text = file.text;
        for (size_t at = 0; (at = text.find("include", at)) != std::string_view::npos;) {
            const std::string_view before = text.substr(0, text.substr(0, at).find_last_not_of(" \t") + 1);
            at = std::min(text.find_first_not_of(" \t", at + std::strlen("include")), text.size());
            const std::string_view rest = text.substr(at);
            const bool isSpelled = rest.starts_with('"') || rest.starts_with('<');
            if (isSpelled ? rest.substr(1).starts_with('/') || rest.substr(1).starts_with("..") : before.ends_with('#'))
                return true;
        }
        return false;
    };
    return std::ranges::any_of(program.options, addsFiles) || includesByPath(program.source) ||
           std::ranges::any_of(program.headers, includesByPath);
}

// With probes for its name expressions and for `unlisted`.
Compiled compileWithProbes(jit::Program program, const std::vector<std::string> &unlisted, bool cacheable) {
    std::vector<std::string> names = program.kernels;
    const size_t listed = names.size();
    const Probes probes(names, unlisted);
    names.insert(names.end(), unlisted.begin(), unlisted.end());
    const std::string text = std::string(program.source.text) + (names.empty() ? "" : probes.text);
    program.source.text = text;
    program.kernels.insert(program.kernels.end(), probes.expressions.begin(), probes.expressions.end());

    nvidia::Binary binary = cacheable ? nvidia::build(program) : nvidia::compile(program);
    Compiled compiled{.cubin = std::move(binary.image)};
    for (size_t i = 0; i < names.size(); ++i)
        compiled.kernels[names[i]] = {i < listed ? binary.symbols[i] : names[i],
                                      signatureIn(binary.symbols[listed + i])};
    return compiled;
}

// Source that was written for bare NVRTC may define int64_t or FLT_MAX in its own way, and then does without ours.
Compiled compileWithStandardHeaders(const jit::Program &bare, bool cacheable) {
    jit::Program program = bare;
    addStandardHeaders(program);
    try {
        return compileWithProbes(program, unlistedKernelsIn(bare.source.text, bare.kernels), cacheable);
    } catch (const Error &error) {
        try {
            return compileWithProbes(bare, {}, cacheable);
        } catch (const Error &) {
            throw error;
        }
    }
}

} // namespace

std::string cleanText(const char *text, std::string_view what) {
    REQUIRE(text != nullptr, kNullPointer, "{} is NULL", what);
    std::string_view rest(text, strnlen(text, kMaxTextBytes + 1));
    REQUIRE(rest.size() <= kMaxTextBytes, kBadParam, "{} is longer than 16 MB", what);
    REQUIRE(!rest.starts_with("\xFF\xFE") && !rest.starts_with("\xFE\xFF"), kBadParam, "{} is UTF-16; save it as UTF-8",
            what);
    if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
    std::string clean;
    clean.reserve(rest.size());
    for (size_t i = 0; i < rest.size(); ++i) {
        if (!rest.substr(i).starts_with("\r\n")) clean += rest[i] == '\r' ? '\n' : rest[i];
    }
    return clean;
}

Compiled compile(const infiniopModuleSource_t &source, int architecture) {
    std::deque<std::string> texts; // The program only views them.
    const auto keep = [&](const char *text, std::string_view what) -> std::string_view {
        return texts.emplace_back(cleanText(text, what));
    };
    const bool named = source.file_name != nullptr && *source.file_name != '\0';
    jit::Program program{.source = {named ? source.file_name : "kernel.cu", keep(source.text, "the source")},
                         .options = stringsOf(source.options, source.num_options, "options"),
                         .kernels = stringsOf(source.name_expressions, source.num_name_expressions, "name_expressions"),
                         .architecture = architecture};
    for (const std::string &define : stringsOf(source.defines, source.num_defines, "defines"))
        program.options.push_back("-D" + define);
    for (const infiniopSourceHeader_t &header : listOf(source.headers, source.num_headers, "headers")) {
        program.headers.push_back({keep(header.name, "a header's name"), keep(header.text, "a header's text")});
    }
    const bool cacheable = !readsUsersFiles(program);
    program.options.emplace_back("--no-source-include"); // Or else the working directory would be searched.
    addCudaHeaders(program);
    if (!cacheable) return compileWithStandardHeaders(program, false);

    static auto &known = immortal<Memo<std::string, Compiled>>(256);
    return *known.get(jit::cacheKey(program, {}),
                      [&] { return std::make_shared<Compiled>(compileWithStandardHeaders(program, true)); });
}

} // namespace infini::raw
