#include "infiniop/devices/nvidia/compiler.h"

#include "common/error.h"
#include "common/log.h"
#include "infiniop/devices/jit/build.h"
#include "infiniop/devices/jit/threads.h"
#include "infiniop/devices/nvidia/nvrtc.h"

#include <algorithm>
#include <atomic>
#include <chrono>

namespace infini::nvidia {
namespace {

// Copies of strings, as the array of C strings that NVRTC takes.
class CStrings {
public:
    void add(std::string_view text) { strings_.emplace_back(text); }
    int size() const { return static_cast<int>(strings_.size()); }
    const char *const *data() {
        pointers_.clear();
        for (const std::string &text : strings_) pointers_.push_back(text.c_str());
        return pointers_.data();
    }

private:
    std::vector<std::string> strings_;
    std::vector<const char *> pointers_;
};

class Compilation {
public:
    explicit Compilation(const Program &program) : api_(nvrtc(program.architecture)), program_(program) {
        CStrings names;
        CStrings texts;
        for (const SourceFile &header : program.headers) {
            names.add(header.name);
            texts.add(header.text);
        }
        check(api_.createProgram(&handle_, std::string(program.source.text).c_str(),
                                 std::string(program.source.name).c_str(), names.size(), texts.data(), names.data()));
    }
    ~Compilation() { api_.destroyProgram(&handle_); }
    Compilation(const Compilation &) = delete;
    Compilation &operator=(const Compilation &) = delete;

    Binary run() {
        for (const std::string &kernel : program_.kernels) check(api_.addNameExpression(handle_, kernel.c_str()));
        // A real architecture gives a cubin, which unlike PTX loads on any driver of the same major version.
        CStrings options;
        const auto namesArchitecture = [](const std::string &option) {
            return option.starts_with("-arch") || option.starts_with("--gpu-architecture");
        };
        if (std::ranges::none_of(program_.options, namesArchitecture))
            options.add(fmt::format("--gpu-architecture=sm_{}", api_.target));
        for (const std::string &option : program_.options) options.add(option);
        if (jit::isInBackground() && api_.setFlowCallback != nullptr)
            check(api_.setFlowCallback(
                handle_, [](void *, void *) { return jit::pollForExit() ? 1 : 0; }, nullptr));
        const int result = api_.compileProgram(handle_, options.size(), options.data());
        REQUIRE(result == 0, kBadParam, "{} does not compile ({}){}:\n{}", program_.source.name,
                api_.getErrorString(result),
                api_.takesLargeParameters() ? "" : "; some kernels need NVRTC 12.1, not 12.0",
                read(api_.getProgramLogSize, api_.getProgramLog).c_str());

        Binary binary{.image = read(api_.getCubinSize, api_.getCubin)};
        REQUIRE(!binary.image.empty(), kBadParam, "the options give no cubin; name a real architecture, such as sm_90");
        for (const std::string &kernel : program_.kernels) {
            const char *symbol = nullptr;
            check(api_.getLoweredName(handle_, kernel.c_str(), &symbol));
            binary.symbols.emplace_back(symbol);
        }
        return binary;
    }

private:
    void check(int result) const { REQUIRE(result == 0, kInternal, "NVRTC failed: {}", api_.getErrorString(result)); }

    std::string read(int (*getSize)(NvrtcProgram, size_t *), int (*get)(NvrtcProgram, char *)) const {
        size_t size = 0;
        check(getSize(handle_, &size));
        std::string bytes(size, '\0');
        if (size > 0) check(get(handle_, bytes.data()));
        return bytes;
    }

    const Nvrtc &api_;
    const Program &program_;
    NvrtcProgram handle_ = nullptr;
};

void requireUsable(const Nvrtc &compiler, int architecture) {
    REQUIRE(compiler.target != 0, kUnsupportedArchitecture,
            "NVRTC {}.{} cannot compile for sm_{}, and no other copy that can was found", compiler.major,
            compiler.minor, architecture);
    const cuda::Driver *driver = cuda::findDriver();
    if (driver == nullptr) return;
    REQUIRE(compiler.major <= driver->version / 1000, kUnsupportedArchitecture,
            "NVRTC {}.{} is too new for a driver of CUDA {}.{}", compiler.major, compiler.minor, driver->version / 1000,
            driver->version % 1000 / 10);
}

} // namespace

Binary compile(const Program &program) {
    requireUsable(nvrtc(program.architecture), program.architecture);
    const auto start = std::chrono::steady_clock::now();
    Binary binary = Compilation(program).run();
    const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;
    log("compiled {} for sm_{} in {:.0f} ms{}", program.title(), nvrtc(program.architecture).target, elapsed.count(),
        jit::isInBackground() ? " in the background" : "");
    return binary;
}

void primeCompiler(int architecture) {
    static std::atomic<bool> isPrimed = false;
    if (isPrimed || nvrtc(architecture).target == 0) return;
    const Program empty{.source = {"empty.cu", "__global__ void empty() {}"}, .architecture = architecture};
    Compilation(empty).run();
    isPrimed = true;
}

Binary build(const Program &program) { return jit::build(program, {nvrtc(program.architecture).identity, compile}); }

} // namespace infini::nvidia
