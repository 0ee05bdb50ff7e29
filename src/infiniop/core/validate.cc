#include "infiniop/core/validate.h"

#include "common/arithmetic.h"

#include <algorithm>

namespace infini {

void requireDtype(Named operand, DtypeSet allowed) {
    if (operand.tensor == nullptr) return;
    REQUIRE(allowed.has(operand.tensor->dtype), kBadDtype, "{} is {}; need {}", operand.name, operand.tensor->dtype,
            allowed);
}

void requireRank(Named operand, int least, int most) {
    if (operand.tensor == nullptr || (operand.tensor->rank() >= least && operand.tensor->rank() <= most)) return;
    std::string needed = std::to_string(least);
    if (most > least) needed += most == kMaxRank ? " or more" : fmt::format(" to {}", most);
    fail(kBadShape, "{} is {}; need rank {}", operand.name, operand.tensor->shape, needed);
}

void requireShape(Named operand, DimsView shape, Named source) {
    if (operand.tensor == nullptr) return;
    REQUIRE(std::ranges::equal(operand.tensor->shape, shape), kBadShape, "{} is {}, but {} of shape {} needs {}",
            operand.name, operand.tensor->shape, source.name, source.tensor->shape, toString(shape));
}

void requireSameDtype(Named model, std::initializer_list<Named> others) {
    for (const Named &other : others) {
        if (other.tensor == nullptr) continue;
        REQUIRE(other.tensor->dtype == model.tensor->dtype, kBadDtype, "{} is {} and {} is {}; need one dtype",
                other.name, other.tensor->dtype, model.name, model.tensor->dtype);
    }
}

void requireAlike(Named model, std::initializer_list<Named> others) {
    requireSameDtype(model, others);
    for (const Named &other : others) {
        if (other.tensor == nullptr) continue;
        REQUIRE(other.tensor->shape == model.tensor->shape, kBadShape, "{} is {} and {} is {}; need one shape",
                other.name, other.tensor->shape, model.name, model.tensor->shape);
    }
}

void requireDense(std::initializer_list<Named> operands) {
    for (const auto &[name, tensor] : operands) {
        REQUIRE(tensor == nullptr || tensor->empty() || tensor->isDense(), kBadStrides,
                "{} has shape {} and strides {}; need it dense and row-major", name, tensor->shape, tensor->strides);
    }
}

void requireDenseRows(std::initializer_list<Named> operands) {
    for (const auto &[name, tensor] : operands) {
        REQUIRE(tensor == nullptr || tensor->hasDenseRows(), kBadStrides,
                "{} has the strides {}; need a last stride of 1", name, tensor->strides);
    }
}

void requireTensor(Named operand, Dtype dtype, Dims shape, Named source) {
    if (operand.tensor == nullptr) return;
    requireDtype(operand, {dtype});
    requireRank(operand, static_cast<int>(shape.size()), static_cast<int>(shape.size()));
    for (size_t d = 0; d < shape.size(); ++d) shape[d] = shape[d] == kAnyExtent ? operand.tensor->shape[d] : shape[d];
    requireShape(operand, shape, source);
    requireDense({operand});
}

int widthOf(Named operand, int dim, int most) {
    const int64_t width = operand.tensor->shape[dim];
    REQUIRE(width <= most, kBadShape, "{} is {}; axis {} may have at most {} elements", operand.name,
            operand.tensor->shape, dim, most);
    return static_cast<int>(width);
}

void requireAligned(const char *name, const void *pointer, int bytes) {
    REQUIRE(isAligned(pointer, bytes), kBadParam, "{} is at {}, which is not a multiple of {} bytes", name, pointer,
            bytes);
}

Tensor broadcast(Named input, Named output) {
    const Dims &own = input.tensor->shape;
    const Dims &shape = output.tensor->shape;
    const auto fits = [](int64_t extent, int64_t wanted) { return extent == wanted || extent == 1; };
    REQUIRE(own.size() <= shape.size() && std::equal(own.rbegin(), own.rend(), shape.rbegin(), fits), kBadShape,
            "{} is {}, which does not broadcast to {} of shape {}", input.name, own, output.name, shape);
    Tensor view{input.tensor->dtype, shape, Dims(shape.size())};
    std::ranges::copy_backward(input.tensor->strides, view.strides.end());
    return view;
}

int resolveAxis(const char *name, int axis, Named operand) {
    const int rank = std::max(operand.tensor->rank(), 1); // As in PyTorch, a scalar has the axes 0 and -1.
    REQUIRE(axis >= -rank && axis < rank, kBadParam, "{} is {}, but {} of shape {} has the axes {} to {}", name, axis,
            operand.name, operand.tensor->shape, -rank, rank - 1);
    return axis < 0 ? axis + rank : axis;
}

} // namespace infini
