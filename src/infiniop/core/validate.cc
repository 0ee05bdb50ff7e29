#include "infiniop/core/validate.h"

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

int resolveAxis(const char *name, int axis, Named operand) {
    const int rank = std::max(operand.tensor->rank(), 1); // As in PyTorch, a scalar has the axes 0 and -1.
    REQUIRE(axis >= -rank && axis < rank, kBadParam, "{} is {}, but {} of shape {} has the axes {} to {}", name, axis,
            operand.name, operand.tensor->shape, -rank, rank - 1);
    return axis < 0 ? axis + rank : axis;
}

} // namespace infini
