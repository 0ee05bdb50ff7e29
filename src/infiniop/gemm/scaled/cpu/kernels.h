// The SIMD parts of the CPU's GEMM by matrices that are stored as [N, K].
//
// Weights are not repacked. The rows of x are, into panels whose lanes are rows, and each weight is broadcast to those.
#pragma once

#include "common/dtype.h"
#include "infiniop/devices/cpu/device.h"

namespace infini::scaled {

// What the four bytes of a lane hold for one step along K.
enum class Lane : uint8_t { kF32, kPairOfBF16, kQuadOfI8 };
constexpr int elementsOf(Lane lane) { return 1 << static_cast<int>(lane); }
// Lanes of several elements are padded to whole tiles of AMX.
constexpr int64_t stepsOf(Lane lane, int64_t sizeK) {
    return lane == Lane::kF32 ? sizeK : roundUp(ceilDiv(sizeK, elementsOf(lane)), 16);
}

// The most rows and columns of a PanelJob. Both are whole tiles on every target.
inline constexpr int64_t kBlockRows = 192, kBlockColumns = 192;

// Some columns of one matrix.
struct Columns {
    const void *data;
    int64_t pitch, count, sizeK;
    // Column c has its scale for block b of K at scales[c][b * scaleStride].
    const float *const *scales;
    int64_t scaleStride;
};

// Rows of x in panels.
struct Panels {
    float *lines;  // roundUp(count, 16) lanes for each of stepsOf(sizeK)
    float *scales; // kBlockRows for each block of K
    int32_t *sums; // Of each row, for I8.
    int64_t count, sizeK;
    int64_t scaleStride; // From one block of K to the next: kBlockRows or 0.
};

// Converts some elements to lanes. Up to stepsOf(count), they are filled up with what multiplies to 0.
using Stage = void (*)(float *lanes, const void *elements, int64_t count);

struct CpuKernels {
    Stage stageX, stageWeights;
    int xBytes, weightBytes;

    void (*pack)(const CpuKernels &kernels, const Panels &panels, const void *const *rows);
    // Writes the scaled sums to roundUp(x.count, 16) rows of kBlockColumns. `scratch` has kBlockRows of those.
    void (*multiply)(const CpuKernels &kernels, float *acc, float *scratch, const Panels &x, const Columns &weights);
    // For F8 weights, and up to 3 rows of F32 that are padded with zeros to a multiple of 32.
    void (*gemvF8)(float *acc, const float *x, int64_t xPitch, int64_t rows, const Columns &weights);
};

CpuKernels kernelsFor(cpu::Isa isa, Lane lane, Dtype x, Dtype weights, bool usesAmx = false);

} // namespace infini::scaled
