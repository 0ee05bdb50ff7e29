// The engine for operators that reduce each row to a few numbers and then rescale the row with them.
// The order of the sums depends on a row's length alone, so a row's bits do not depend on its batch or on the threads.
#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/loop.h"
#include "infiniop/core/validate.h"
#include "infiniop/reduce/norm/operands-device.h"

namespace infini::norm {

// X(struct in formulas-device.h)
#define INFINI_NORMALIZATIONS(X) X(RmsNorm) X(L1Norm) X(L2Norm) X(LayerNorm) X(Softmax) X(LogSoftmax)

enum class Kind : uint8_t {
#define INFINI_ENUMERATE(Formula) k##Formula,
    INFINI_NORMALIZATIONS(INFINI_ENUMERATE)
#undef INFINI_ENUMERATE
};

// A normalisation as an operator describes it, with shapes and dtypes already checked.
struct Normalization {
    // Over the last dimension.
    Normalization(Kind kind, const Tensor &y, const Tensor &x, float epsilon = 0)
        : kind(kind), epsilon(epsilon), tensors{&y, &x}, firstAxis(x.rank() - 1), endAxis(x.rank()) {}
    Normalization &with(Role role, const Tensor *tensor) {
        tensors[role] = tensor;
        return *this;
    }

    Kind kind;
    float epsilon;
    std::array<const Tensor *, kRoles> tensors; // By Role; null if absent.
    int firstAxis, endAxis;                     // The dimensions that make up a row.
    bool causal = false; // Row i of [..., S, L] sees L - S + i + 1 elements, and the rest of y is 0.
};

// A run's pointers, by Role.
struct Args : Pointers {
    Args(void *y, const void *x) : Pointers{{y, const_cast<void *>(x)}} {}
    Args &with(Role role, const void *data) {
        of[role] = const_cast<void *>(data);
        return *this;
    }
};

// Takes any layout: what a device cannot walk directly goes through the workspace.
Plan<Args> plan(const Device &device, const Normalization &normalization);

// The shared validation of Softmax and LogSoftmax.
Plan<Args> planAlongAxis(const Device &device, Kind kind, Named output, Named input, const char *axisName, int axis);

// The shared validation of the norms.
void requireEpsilon(const char *name, float epsilon);
// For a norm over the last dimension of x, whose weight may be more precise than 16-bit data.
void requireRmsWeight(Named weight, Named x);

// Rows that are dense in every tensor.
struct Rows {
    using Args = norm::Args;

    bool has(Role role) const { return (roles >> role & 1U) != 0; }

    Kind kind;
    float epsilon;
    Dtype dtype, weightDtype;
    unsigned roles; // A bit for each one that is present.
    int64_t width;
    int64_t firstVisible; // Of the first row: see kMoreVisible.
    bool causal;
    Loop loop;
};

// Strided rows of a softmax, which lie side by side: it is the neighbouring rows that are dense.
struct Columns {
    using Args = norm::Args;

    Kind kind;
    float epsilon;
    Dtype dtype;
    Loop::Dim row;
    int64_t columns;
    Loop batches;
};

} // namespace infini::norm
