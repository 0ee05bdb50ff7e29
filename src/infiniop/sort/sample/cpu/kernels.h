#pragma once

#include "infiniop/devices/cpu/device.h"
#include "infiniop/sort/sample/sample.h"

namespace infini::sample {

// The elements that a list of up to that many takes, since vector stores may reach beyond it.
inline int64_t listPitchOf(int64_t vocabulary) { return roundUp(vocabulary, 16) + 32; }

// Returns the index. `scratch` has room for three lists of the arithmetic's type.
using CpuKernel = int64_t (*)(const void *logits, int64_t vocabulary, Choice choice, void *scratch);

CpuKernel kernelFor(cpu::Isa isa, Dtype dtype);

// One row's arguments of Sampler. Those that are absent are null or neutral.
struct DrawRow {
    const int32_t *counts;
    const float *bias;
    const uint32_t *bitmask;
    float *probs;
    float repetition, frequency, presence, temperature, topP, minP;
    int64_t topK;
    double uniform;
};

// Both return the token.
struct RowKernels {
    // `scores` is a list of the logits, which it changes. Unless the row is greedy, three more lists follow it.
    int64_t (*draw)(float *scores, int64_t vocabulary, const DrawRow &row);
    // From max(target - proposal, 0). A null proposal is 1 at `rejected`, or nowhere if that is negative.
    int64_t (*drawResidual)(const float *target, const float *proposal, int64_t rejected, int64_t vocabulary,
                            double uniform, float *scratch);
};

RowKernels rowKernelsFor(cpu::Isa isa);

} // namespace infini::sample
