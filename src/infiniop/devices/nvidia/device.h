#pragma once

#include "common/dtype.h"
#include "infiniop/core/device.h"
#include "infiniop/devices/nvidia/kernel.h"

#include <string_view>
#include <vector>

namespace infini::nvidia {

// Those of an H100 SXM. Which kernels a plan needs follows this count on every GPU, so that one cache serves all cards
// of an architecture.
inline constexpr int kNominalMultiprocessors = 132;

// All that planning may depend on. The multiprocessors and the L2 may shape a launch, but never choose a kernel.
struct Traits {
    int architecture; // 90 for sm_90
    int multiprocessors;
    int sharedBytesPerBlock;
    int largestCluster; // 1 without clusters. A part of a GPU may allow fewer: see Kernel::fits.
    bool dependentLaunch;
    int l2Bytes;
    bool wgmma; // Whether it runs cuda/warpgroup.cuh.

    // tile(multiprocessors), unless that would need other kernels than the nominal count does, as variantOf(tiling)
    // tells.
    template <class Tile, class VariantOf>
    auto tileWithNominalKernels(const Tile &tile, const VariantOf &variantOf) const {
        const auto own = tile(multiprocessors);
        const auto nominal = tile(kNominalMultiprocessors);
        return variantOf(own) == variantOf(nominal) ? own : nominal;
    }
};

// Kernels of one embedded file.
struct ModuleSpec {
    std::string_view file;
    std::vector<std::string> kernels;  // Names in namespace infini, with their template arguments.
    Dtype result = kF32;               // How precise the module's arithmetic must be.
    std::string_view formula = {};     // A file with no includes of its own, read after `file` in namespace infini.
    std::string generated = {};        // Source that follows both.
    bool architectureSpecific = false; // Compiled for sm_90a and the like.
};

// Allows a kernel all the shared memory and the largest clusters there are, and returns that many bytes. This is done
// once: a limit that is set for each use could be lowered under another. The kernel's context is current.
int liftLimits(cuda::Function function, const Traits &traits);

// The name of a dtype in device code.
const char *typeName(Dtype dtype);

class Device : public infini::Device {
public:
    static constexpr infiniDevice_t kType = INFINI_DEVICE_NVIDIA;

    explicit Device(int ordinal);
    // An offline device, such as "sm_90".
    explicit Device(std::string_view architecture);

    AddressCheck addressCheck() const final;

    // The module's kernels in order, from memory, the disk cache or the compiler. Threads wait only for the same
    // kernel.
    virtual std::vector<Kernel> load(const ModuleSpec &spec) const;

    cuda::Context context = nullptr; // Null if offline.
    Traits traits{};
};

} // namespace infini::nvidia
