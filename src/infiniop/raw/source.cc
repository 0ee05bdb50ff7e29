#include "infiniop/raw/source.h"

#include "common/environment.h"
#include "common/error.h"
#include "common/immortal.h"
#include "infiniop/core/memo.h"
#include "infiniop/devices/nvidia/compiler.h"
#include "infiniop/devices/nvidia/nvrtc.h"
#include "infiniop/devices/nvidia/sources.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <span>

namespace infini::raw {
namespace {

namespace fs = std::filesystem;
using nvidia::SourceFile;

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

// The headers that belong to the loaded NVRTC, if it has any. Those of another version might not compile.
std::optional<fs::path> toolkitHeaders(int architecture) {
    const fs::path chosen = environment("INFINI_CUDA_INCLUDE");
    const fs::path root = nvidia::nvrtc(architecture).path.parent_path().parent_path();
    const std::vector<fs::path> candidates =
        !chosen.empty() ? std::vector{chosen}
                        : std::vector{root / "include", root.parent_path() / "cuda_runtime/include",
                                      root.parent_path() / "include"};
    std::error_code ignored;
    const auto found = std::ranges::find_if(
        candidates, [&](const fs::path &folder) { return fs::exists(folder / "cuda_fp16.h", ignored); });
    return found != candidates.end() ? std::optional(*found) : std::nullopt;
}

// Whether the compiler may read files of the user's from disk, whose changes no cache key would notice.
bool readsUsersFiles(const nvidia::Program &program) {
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

void addStandardHeaders(nvidia::Program &program) {
    static constexpr std::string_view kDevice = "#include \"infiniop/raw/cuda/device.cuh\"\n";
    static constexpr std::string_view kHalves = "#include \"infiniop/raw/cuda/toolkit_halves.cuh\"\n";
    std::vector<SourceFile> provided = nvidia::embeddedIncludesOf(kHalves);
    provided.push_back({"infiniop/device.cuh", kDevice});
    if (const std::optional<fs::path> folder = toolkitHeaders(program.architecture)) {
        std::error_code ignored;
        const auto installed = fs::last_write_time(*folder / "cuda_fp16.h", ignored).time_since_epoch().count();
        program.options.push_back("-I" + folder->string());
        program.options.push_back("-I" + (*folder / "cccl").string());
        program.options.push_back(
            fmt::format("-DINFINI_TOOLKIT_STAMP={}", installed)); // Changes the key on an upgrade.
    } else {
        provided.insert(provided.end(), {{"cuda_fp16.h", kHalves}, {"cuda_bf16.h", kHalves}});
    }
    for (const SourceFile &file : provided) {
        if (std::ranges::count(program.headers, file.name, &SourceFile::name) == 0) program.headers.push_back(file);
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

nvidia::Binary compile(const infiniopModuleSource_t &source, int architecture) {
    std::deque<std::string> texts; // The program only views them.
    const auto keep = [&](const char *text, std::string_view what) -> std::string_view {
        return texts.emplace_back(cleanText(text, what));
    };
    const bool named = source.file_name != nullptr && *source.file_name != '\0';
    nvidia::Program program{.source = {named ? source.file_name : "kernel.cu", keep(source.text, "the source")},
                            .options = stringsOf(source.options, source.num_options, "options"),
                            .kernels =
                                stringsOf(source.name_expressions, source.num_name_expressions, "name_expressions"),
                            .architecture = architecture};
    for (const std::string &define : stringsOf(source.defines, source.num_defines, "defines"))
        program.options.push_back("-D" + define);
    for (const infiniopSourceHeader_t &header : listOf(source.headers, source.num_headers, "headers")) {
        program.headers.push_back({keep(header.name, "a header's name"), keep(header.text, "a header's text")});
    }
    const bool cacheable = !readsUsersFiles(program);
    program.options.emplace_back("--no-source-include"); // Or else the working directory would be searched.
    addStandardHeaders(program);
    if (!cacheable) return nvidia::compile(program);

    static auto &binaries = immortal<Memo<std::string, nvidia::Binary>>(256);
    return *binaries.get(nvidia::cacheKey(program, {}),
                         [&] { return std::make_shared<nvidia::Binary>(nvidia::build(program)); });
}

} // namespace infini::raw
