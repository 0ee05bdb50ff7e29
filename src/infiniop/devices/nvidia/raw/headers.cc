#include "infiniop/devices/nvidia/raw/headers.h"

#include "common/environment.h"
#include "common/error.h"
#include "infiniop/devices/jit/sources.h"
#include "infiniop/devices/nvidia/nvrtc.h"

#include <algorithm>

namespace infini::raw {
namespace {

namespace fs = std::filesystem;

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

// Makes `text`, which is static, the header of each of those names.
void provide(jit::Program &program, std::string_view text, std::initializer_list<std::string_view> names) {
    std::vector<jit::SourceFile> files = jit::embeddedIncludesOf(text);
    for (const std::string_view name : names) files.push_back({name, text});
    for (const jit::SourceFile &file : files) {
        if (std::ranges::count(program.headers, file.name, &jit::SourceFile::name) == 0)
            program.headers.push_back(file);
    }
}

#define INFINI_INCLUDE(name) "#include \"infiniop/devices/nvidia/raw/cuda/" name ".cuh\"\n"

} // namespace

void addCudaHeaders(jit::Program &program) {
    provide(program, INFINI_INCLUDE("device"), {"infiniop/device.cuh"});
    const std::optional<fs::path> folder = toolkitHeaders(program.architecture);
    if (!folder) {
        provide(program, INFINI_INCLUDE("toolkit_halves"), {"cuda_fp16.h", "cuda_bf16.h"});
        provide(program, INFINI_INCLUDE("toolkit_constants"), {"math_constants.h"});
        return;
    }
    std::error_code ignored;
    const auto installed = fs::last_write_time(*folder / "cuda_fp16.h", ignored).time_since_epoch().count();
    program.options.push_back("-I" + folder->string());
    program.options.push_back("-I" + (*folder / "cccl").string());
    program.options.push_back(fmt::format("-DINFINI_TOOLKIT_STAMP={}", installed)); // Changes the key on an upgrade.
}

void addStandardHeaders(jit::Program &program) {
    provide(program, INFINI_INCLUDE("std/prelude"),
            {"infiniop/prelude.cuh", "float.h", "limits.h", "math.h", "stdbool.h", "stddef.h", "stdint.h", "inttypes.h",
             "assert.h", "stdio.h", "stdlib.h", "string.h", "cassert", "cfloat", "climits"});
    provide(program, INFINI_INCLUDE("std/c_library"),
            {"cinttypes", "cmath", "cstddef", "cstdint", "cstdio", "cstdlib", "cstring"});
    provide(program, INFINI_INCLUDE("std/limits"), {"limits"});
    provide(program, INFINI_INCLUDE("std/type_traits"), {"type_traits"});
    provide(program, INFINI_INCLUDE("std/algorithm"), {"algorithm", "utility"});
    // What these declare for device code is built in.
    provide(program, "\n", {"cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h"});
    program.options.emplace_back("--pre-include=infiniop/prelude.cuh");
}

} // namespace infini::raw
