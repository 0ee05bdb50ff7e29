#include "infiniop/devices/nvidia/ahead.h"

#include "common/immortal.h"
#include "infiniop/core/signature.h"
#include "infiniop/devices/jit/disk_cache.h"
#include "infiniop/devices/jit/other_sizes.h"
#include "infiniop/devices/jit/usual.h"
#include "infiniop/devices/nvidia/compiler.h"
#include "infiniop/devices/nvidia/loader.h"

#include <infiniop/warm.h>

#include <mutex>
#include <unordered_set>
#include <utility>

namespace infini::nvidia {
namespace {

// Notes what a device lacks for the plans that are made on its copy.
class Rehearsal final : public Device {
public:
    explicit Rehearsal(const Device &real) : Device(real), real_(real) {
        offline = true;
        context = nullptr;
    }

    std::vector<Kernel> load(const ModuleSpec &spec) const override {
        ++loads;
        for (KernelBuild &build : missingKernels(real_, spec)) {
            if (noted_.insert(build.key).second) builds.push_back(std::move(build));
        }
        return std::vector<Kernel>(spec.kernels.size());
    }

    mutable std::vector<KernelBuild> builds, preparations;
    mutable int loads = 0;

private:
    const Device &real_;
    mutable std::unordered_set<std::string> noted_;
};

// Each key is new once in a process.
bool isFirstSight(size_t key) {
    struct Seen {
        std::mutex mutex;
        std::unordered_set<size_t> keys;
    };
    static auto &seen = immortal<Seen>();
    const std::lock_guard lock(seen.mutex);
    return seen.keys.insert(key).second;
}

std::vector<jit::Task> tasksOf(const std::vector<KernelBuild> &builds) {
    std::vector<jit::Task> tasks;
    tasks.reserve(builds.size());
    for (const KernelBuild &build : builds) tasks.push_back(build.task);
    return tasks;
}

void queueOnce(const Rehearsal &rehearsal) {
    for (std::vector<KernelBuild> builds : {rehearsal.preparations, rehearsal.builds}) {
        std::erase_if(builds, [](const KernelBuild &x) { return !isFirstSight(std::hash<std::string>()(x.key)); });
        jit::runInBackground(tasksOf(builds));
    }
}

void queueUsualKernels(const Device &device, Dtype dtype, int64_t width, int64_t tokens) {
    const jit::Task rehearse = [device, dtype, width, tokens] {
        Rehearsal rehearsal(device);
        jit::createUsualOperators(rehearsal, dtype, width, tokens);
        queueOnce(rehearsal);
    };
    jit::runInBackground({&rehearse, 1});
}

// Every language model begins with an Embedding, which tells its dtype, its width and the length of the prompt.
void expectLanguageModel(const Device &device, const Creation &creation) {
    constexpr int64_t kLeastWidth = 512, kMostWidth = 1 << 15, kLeastVocabulary = 16'000, kMostTokens = 1 << 20;
    if (std::string_view(creation.signature.name) != "embedding") return;
    const Tensor &ids = *creation.tensors[1], &table = *creation.tensors[2];
    const int64_t width = table.shape[1];
    if (isHalf(table.dtype) && table.shape[0] >= kLeastVocabulary && width >= kLeastWidth && width <= kMostWidth)
        queueUsualKernels(device, table.dtype, width, std::clamp<int64_t>(ids.elements(), 1, kMostTokens));
}

} // namespace

void openBackground(const Device &device) {
    if (!jit::hasBackground()) return;
    primeCompiler(device.traits.architecture);
    if (isFirstSight(device.id) && jit::DiskCache::fromEnvironment().isNew())
        queueUsualKernels(device, kBF16, 4096, 512);
}

void compileAhead(const Device &device) {
    // A decomposition may load hundreds of kernels at each size.
    constexpr int kMostLoads = 1000;
    constexpr size_t kMostGuesses = 32;
    const Creation *creation = device.offline ? nullptr : Creation::take(device);
    if (creation == nullptr) return;
    const Rehearsal rehearsal(device);
    creation->plan(rehearsal, creation->tensors);
    const std::vector<KernelBuild> needed = std::exchange(rehearsal.builds, {});
    if (jit::hasBackground()) {
        expectLanguageModel(device, *creation);
        jit::planOtherSizes(*creation, rehearsal,
                            [&] { return rehearsal.loads < kMostLoads && rehearsal.builds.size() < kMostGuesses; });
        queueOnce(rehearsal);
    }
    jit::runInParallel(tasksOf(needed));
}

void compileAheadIfNew(const Device &device, const OperatorCall &call) {
    if (isFirstSight(jit::familyOf(call.signature, call.tensors) + device.id)) compileAhead(device);
}

void prepareAhead(const Device &device, const char *name, const jit::Task &prepare) {
    if (const auto *rehearsal = dynamic_cast<const Rehearsal *>(&device))
        rehearsal->preparations.push_back({name, prepare});
}

} // namespace infini::nvidia

infiniStatus_t infiniopWarmKernelCache(infiniopHandle_t handle, infiniDtype_t dtype) {
    using namespace infini;
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(handle);
        REQUIRE(isHalf(dtype) || dtype == kF32, kBadDtype, "dtype is {}; need F16, BF16 or F32", dtype);
        const auto *device = dynamic_cast<const nvidia::Device *>(&handle->native());
        if (device == nullptr) return;
        nvidia::Rehearsal rehearsal(*device);
        for (const int64_t width : {896, 1536, 2048, 4096, 5120, 8192})
            jit::createUsualOperators(rehearsal, dtype, width, 1);
        const std::vector<jit::Task> tasks = nvidia::tasksOf(rehearsal.builds);
        jit::runInParallel(tasks);
        for (const jit::Task &task : tasks) task(); // Only one that failed does anything, and now it throws.
    });
}
