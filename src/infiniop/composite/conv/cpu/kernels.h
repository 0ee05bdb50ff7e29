// The SIMD parts of the CPU's implicit GEMM, whose rows are the pixels of y and whose columns are the filters.
// Along K the channels are innermost. A step is four bytes of it: an F32, or a pair of BF16.
#pragma once

#include "infiniop/composite/conv/convolution.h"
#include "infiniop/devices/cpu/amx.h"
#include "infiniop/devices/cpu/device.h"

#include <array>

namespace infini::conv {

inline constexpr int64_t kStepBytes = 4;
// Filters are packed so many at a time, which is whole vectors on every target.
inline constexpr int64_t kStagedFilters = 16;

// A problem with three spatial axes, whose x and y are dense with the channels last.
struct ImplicitGemm {
    struct Axis {
        gathering::Sliding window{.size = 1, .step = 1, .padding = 0};
        int64_t inputs = 1, outputs = 1;
    };

    std::array<Axis, 3> axes;
    int64_t channels, filters, taps;
    int64_t xBytes;
    bool hasTapsLast;     // In w, as PyTorch stores it.
    int64_t steps;        // With zeros after K, up to a whole step or AMX tile.
    int64_t segmentSteps; // Those that lie together: of one tap if x is read through a list, or else all.
    int64_t linePitch;    // The bytes of a line of im2col or a staged filter, with a cache line to spare.
};

// Some pixels, and a panel of filters.
struct PanelGemm {
    void *y;
    const void *const *segments; // [segments, pixels]
    int64_t pitch;               // Between most pixels' segments. For AMX between all, up to a whole tile.
    const float *panel;          // A line of CpuKernels::panelWidth for the bias, and one for each step.
    float *acc;                  // Such a line for each pixel.
    int64_t pixels, width;
};

struct CpuKernels {
    int64_t tilePixels, panelWidth;

    // `staged` has kStagedFilters lines. The bias may be null.
    void (*pack)(const ImplicitGemm &gemm, float *panel, void *staged, const void *w, const void *bias, int64_t width);
    void (*im2col)(const ImplicitGemm &gemm, void *lines, const void *x, int64_t firstPixel, int64_t pixels);
    // The address of each tap's channels, or in the padding that of the zeros.
    void (*listTaps)(const ImplicitGemm &gemm, const void **segments, const void *x, const void *zeros,
                     int64_t firstPixel, int64_t pixels);
    void (*multiply)(const ImplicitGemm &gemm, const PanelGemm &part, const cpu::AmxTiles &tiles);
};

// For F32, and for BF16 if the device multiplies that.
CpuKernels kernelsFor(cpu::Isa isa, Dtype dtype);

} // namespace infini::conv
