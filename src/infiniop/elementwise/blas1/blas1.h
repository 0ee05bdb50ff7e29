// The engine for the level-1 BLAS operators that work in place and take their scalars from device memory.
#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/scalar.h"
#include "infiniop/elementwise/blas1/args-device.h"

namespace infini::blas1 {

// X(struct in formulas-device.h)
#define INFINI_ARITHMETIC_UPDATES(X) X(Scale) X(AddScaled) X(Rotate) X(RotateModified)

struct Update {
    using Args = blas1::Args;

    std::string_view formula; // Its struct in formulas-device.h.
    Dtype dtype;
    int64_t count; // Not 0.
    int64_t xStride, yStride;
};

// Makes a rotation from scalars, with a struct of givens-device.h.
struct Construction {
    using Args = blas1::Args;

    bool modified;
    Dtype dtype;

    double underflow() const;
};

// One floating-point dtype for all. Vectors have rank 1 and one length, and scalars one element.
void requireOperands(std::initializer_list<Named> vectors, std::initializer_list<Named> scalars);
// Of Rotm and Rotmg.
void requireParam(const Tensor &param, Named model);

Plan<Args> planUpdate(const Device &device, std::string_view formula, const Tensor &x, const Tensor &y);

// In bytes, from the lowest address of a vector to its first element. BLAS passes the former, whatever the stride.
int64_t firstElementOf(const Tensor &vector);

// For vectors that are passed that way.
Plan<Args> fromLowestAddresses(const Plan<Args> &plan, const Tensor &x, const Tensor &y);

// The scalar at `first` points to the five elements of `param`, which the plan takes one by one.
Plan<Args> withParam(const Plan<Args> &plan, const Tensor &param, int first);

} // namespace infini::blas1
