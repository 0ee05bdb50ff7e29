// Symmetric quantisation of activations to F8 or I8, after an optional RMSNorm or SwiGLU.
#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/validate.h"
#include "infiniop/gemm/quantize/activations-device.h"

#include <optional>

namespace infini::quantize {

enum class Granularity : uint8_t { kTensor, kRow, kGroups };

// Validates the F32 scales of codes [M, K].
Granularity granularityOf(Named scales, Named codes);
// Scales that have passed that check, with a rank of 2. An extent of 1 has a stride of 0.
inline Tensor gridOf(const Tensor &scales) { return scales.elements() == 1 ? Tensor{kF32, {1, 1}, {0, 0}} : scales; }

constexpr float limitOf(Dtype codes) { return codes == INFINI_DTYPE_F8 ? 448 : 127; }

// As <infiniop/ops/quantize.h> has it. Nothing is empty, and the rows of codes and x are dense.
struct Activations {
    struct Args {
        void *codes, *scales;
        const void *x, *staticScale, *weight;
    };
    Tensor codes, x, scales;
    std::optional<Tensor> weight;
    Granularity granularity;
    bool isStatic;
    Prologue prologue;
    float epsilon;
};

} // namespace infini::quantize
