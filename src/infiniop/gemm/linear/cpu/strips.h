// Multiplies prepared rows by the strips of packed weights. Its users share the work among threads.
#pragma once

#include "infiniop/gemm/linear/cpu/kernels.h"

namespace infini::linear {

class StripGemm {
public:
    // For up to so many rows of that dtype at a time.
    StripGemm(const cpu::Device &device, const Layout &layout, Dtype dtype, int64_t rows);

    size_t activationBytes() const { return memory_.size(); }
    Activations activationsIn(Context memory, int64_t rows) const;

    // Fills in the first row.
    void prepare(const Activations &row, const void *x, const void *packed) const;
    bool prefersGemv(int64_t rows) const { return rows <= mostGemvRows_; }
    bool usesAmx() const { return usesAmx_; }
    // The kernel for these prepared rows, whose last tile it fills with zeros.
    CpuKernels::Multiply chooseAndPad(const Activations &x) const;

    Strip stripAt(const void *packed, int64_t strip) const;
    static float factorOf(const void *packed) { return *static_cast<const float *>(packed); }
    const CpuKernels &kernels(const Activations &x) const { return x.hasPairs ? ofPairs_ : ofFloats_; }

private:
    int64_t pitchOf(bool hasPairs) const;

    Layout layout_;
    Planes planes_;
    CpuKernels ofFloats_, ofPairs_;
    bool usesAmx_;
    int run_;
    int64_t mostFloatRows_, mostGemvRows_, sumsPitch_;
    WorkspaceLayout memory_; // The values come first.
    size_t sums_;
};

} // namespace infini::linear
