// The mixed-input GEMM, y = x @ weights * alpha + bias, for any layout of quantised weights that has a source.
#pragma once

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/gemm/mixed/cuda/params.h"

namespace infini::mixed {

// A class as cuda/gemm.cuh describes it.
struct Source {
    std::string_view file;
    std::string name;
    Encoding encoding;
    int panelBytes;         // That a panel's chunk takes of a stage.
    int panelsTogether = 1; // That a tile has a multiple of.
    bool mayRound = true;   // Whether weights may be rounded to the dtype of x.
};

// Nothing is empty, and rows are dense. All dtypes are F16, BF16 or F32.
struct Problem {
    Source source;
    Extents extents;
    int64_t rows, width; // Of x
    int64_t xPitch, yPitch;
    Dtype xType, yType, biasType;
    bool isOrdered = false; // Whether a run lists the column of x for each k, or -1. K is then a multiple of 8.
    float alpha = 1;
};

struct Args {
    void *y;
    const void *x;
    Weights weights;
    const void *bias; // Or null.
    const int *order;
};

// The type that the tensor cores take for such an x.
inline Dtype operandTypeOf(Dtype xType) { return xType == kF32 ? kBF16 : xType; }

Plan<Args> plan(const nvidia::Device &device, const Problem &problem);

} // namespace infini::mixed
