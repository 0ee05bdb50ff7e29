#include "infiniop/elementwise/blas1/blas1.h"

namespace infini::blas1 {
namespace {

constexpr int kParamSize = 5;

} // namespace

double Construction::underflow() const {
    switch (dtype) {
    case kF16: return 0x1p-25;
    case kBF16: return 0x1p-134;
    case kF32: return 0x1p-150;
    default: return 0;
    }
}

void requireOperands(std::initializer_list<Named> vectors, std::initializer_list<Named> scalars) {
    const Named first = vectors.size() > 0 ? *vectors.begin() : *scalars.begin();
    requireDtype(first, kFloats);
    for (const Named &vector : vectors) requireRank(vector, 1, 1);
    requireAlike(first, vectors);
    requireSameDtype(first, scalars);
    for (const Named &scalar : scalars) requireOneElement(scalar);
}

void requireParam(const Tensor &param, Named model) {
    requireSameDtype(model, {NAMED(param)});
    REQUIRE(param.shape == Dims{kParamSize}, kBadShape, "param is {}; need [{}]", param.shape, kParamSize);
    REQUIRE(param.isDense(), kBadStrides, "the stride of param is {}; need 1", param.strides[0]);
}

Plan<Args> planUpdate(const Device &device, std::string_view formula, const Tensor &x, const Tensor &y) {
    if (y.empty()) return {};
    const auto strideOf = [](const Tensor &vector) { return vector.isDense() ? 1 : vector.strides[0]; };
    return planOn(device, Update{formula, y.dtype, y.shape[0], strideOf(x), strideOf(y)});
}

int64_t firstElementOf(const Tensor &vector) {
    return vector.empty() ? 0 : std::max<int64_t>(-vector.strides[0], 0) * (vector.shape[0] - 1) * sizeOf(vector.dtype);
}

Plan<Args> fromLowestAddresses(const Plan<Args> &plan, const Tensor &x, const Tensor &y) {
    return {plan.workspace, [plan, toX = firstElementOf(x), toY = firstElementOf(y)](Args args, Context context) {
                args.x = advance(args.x, toX);
                args.y = advance(args.y, toY);
                plan.run(args, context);
            }};
}

Plan<Args> withParam(const Plan<Args> &plan, const Tensor &param, int first) {
    return {plan.workspace, [plan, first, bytes = sizeOf(param.dtype)](Args args, Context context) {
                for (int i = 1; i < kParamSize; ++i) args.scalars[first + i] = advance(args.scalars[first], i * bytes);
                plan.run(args, context);
            }};
}

} // namespace infini::blas1
