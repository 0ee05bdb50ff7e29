#include "infiniop/core/operator.h"
#include "infiniop/elementwise/expr/dtypes.h"
#include "infiniop/reduce/axes/reduction.h"
#include "infiniop/sort/topk/extremes.h"

#include <infiniop/ops/reduce.h>

using namespace infini;

namespace {

struct ReduceOverAxes {
    static constexpr Signature kSignature{"reduce", output("y").orAbsent(), output("indices").orAbsent(), input("x")};
    using Args = topk::Args;

    static reduction::Axes reducedAxesOf(Named result, const Tensor &x) {
        const Dims &shape = result.tensor->shape;
        REQUIRE(std::ranges::equal(shape, x.shape, [](int64_t own, int64_t whole) { return own == whole || own == 1; }),
                kBadShape, "{} is {}, but x is {}; need the same extents, or 1 on the reduced axes", result.name, shape,
                x.shape);
        reduction::Axes axes = 0;
        for (int d = 0; d < x.rank(); ++d) axes |= shape[d] == 1 ? reduction::Axes{1} << d : 0;
        return axes;
    }

    static Plan<Args> plan(const Device &device, const Tensor *y, const Tensor *indices, const Tensor &x,
                           const char *operation) {
        REQUIRE(operation != nullptr, kBadParam, "operation is NULL");
        const std::string_view name = operation;
        const bool isMean = name == "mean";
        REQUIRE(isMean || name == "max" || name == "min", kBadParam, "operation is \"{}\"; need mean, max or min",
                name);
        REQUIRE(y != nullptr || indices != nullptr, kNullPointer, "the descriptors of y and indices are both NULL");
        REQUIRE(!isMean || indices == nullptr, kBadParam, "a mean has no indices");
        requireDtype(NAMED(x), isMean ? kFloats : kFloats | kExactTypes);
        requireSameDtype(NAMED(x), {NAMED(y)});
        requireDtype(NAMED(indices), kIndexTypes);
        const Named result = y != nullptr ? NAMED(y) : NAMED(indices);
        const reduction::Axes axes = reducedAxesOf(result, x);
        requireShape(NAMED(indices), result.tensor->shape, result);
        if (result.tensor->empty()) return {};
        REQUIRE(isMean || !x.empty(), kBadShape, "x is {}, which has no element to be the {}", x.shape, name);
        if (indices != nullptr || !kFloats.has(x.dtype))
            return topk::planExtremes(device, y, indices, x, name == "max");

        const auto formula = isMean ? reduction::Formula{reduction::Unchanged{}, reduction::Total{.mean = true}}
                                    : reduction::Formula{reduction::Unchanged{},
                                                         reduction::Extremum{.sign = name == "max" ? 1.0 : -1.0}};
        const auto reduce = reduction::plan(device, {formula, {x}, axes, {*y}});
        return {reduce.workspace, [=](const Args &args, Context context) {
                    reduce.run({args.values, {args.x}}, context);
                }};
    }
};

} // namespace

infiniStatus_t infiniopCreateReduceDescriptor(infiniopHandle_t handle, infiniopReduceDescriptor_t *desc_ptr,
                                              infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t indices,
                                              infiniopTensorDescriptor_t x, const char *operation) {
    return create<ReduceOverAxes>(handle, desc_ptr, y, indices, x, operation);
}

infiniStatus_t infiniopGetReduceWorkspaceSize(infiniopReduceDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopReduce(infiniopReduceDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                              void *indices, const void *x, void *stream) {
    return execute<ReduceOverAxes>(desc, {workspace, workspace_size}, stream, y, indices, x);
}

infiniStatus_t infiniopDestroyReduceDescriptor(infiniopReduceDescriptor_t desc) { return destroy(desc); }

OPERATOR(Reduce, ReduceOverAxes::kSignature, .create = "operation");
