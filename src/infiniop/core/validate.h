// Checks that many operators share. Each throws a message that names the arguments and their values.
#pragma once

#include "infiniop/core/tensor.h"

namespace infini {

// A tensor under the name that it has in the operator's header. Checks pass over an absent one.
struct Named {
    const char *name;
    const Tensor *tensor;
};

#define NAMED(tensor) ::infini::named(#tensor, tensor)
inline Named named(const char *name, const Tensor *tensor) { return {name, tensor}; }
inline Named named(const char *name, const Tensor &tensor) { return {name, &tensor}; }

void requireDtype(Named operand, DtypeSet allowed);
void requireRank(Named operand, int least, int most = kMaxRank);
// `source` is the tensor whose shape implies `shape`.
void requireShape(Named operand, DimsView shape, Named source);
void requireSameDtype(Named model, std::initializer_list<Named> others);
// The same dtype and the same shape.
void requireAlike(Named model, std::initializer_list<Named> others);

// Row-major, with no gaps.
void requireDense(std::initializer_list<Named> operands);
void requireDenseRows(std::initializer_list<Named> operands);
// A dense tensor of that dtype and shape, in which kAnyExtent is not checked.
inline constexpr int64_t kAnyExtent = -1;
void requireTensor(Named operand, Dtype dtype, Dims shape, Named source);
// An extent that kernels count in 32 bits.
int widthOf(Named operand, int dim, int most = 1 << 30);
// For a run's pointer that has no descriptor to be checked against. NULL passes.
void requireAligned(const char *name, const void *pointer, int bytes);

// A view of an input in the output's shape, to which it must broadcast as in NumPy.
Tensor broadcast(Named input, Named output);

// An axis that may count from the end, as one that counts from the front.
int resolveAxis(const char *name, int axis, Named operand);

} // namespace infini
