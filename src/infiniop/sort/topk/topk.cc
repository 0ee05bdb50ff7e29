#include "infiniop/sort/topk/topk.h"

#include "infiniop/core/builder.h"
#include "infiniop/core/views.h"

namespace infini::topk {
namespace {

Order ascendingOrderOf(Dtype dtype) {
    const int bits = 8 * sizeOf(dtype);
    if (!kFloats.has(dtype)) return Order::ofIntegers(bits, indexTypeOf(dtype).isSigned);
    return Order::ofFloats(bits, dtype == kF16 ? 5 : (dtype == kF64 ? 11 : 8), sort::Nan::kGreatest);
}

} // namespace

std::vector<Round> Problem::rounds(int64_t chunkSize, int64_t longestWhole) const {
    constexpr int64_t kLeastReduction = 8;
    std::vector<Round> all;
    int64_t left = length;
    for (; left > longestWhole && k <= chunkSize / kLeastReduction; left = all.back().kept())
        all.push_back({Spans::ofSize(left, chunkSize), k, false});
    all.push_back({Spans::ofSize(left, left), k, lastOnly});
    return all;
}

Plan<Args> plan(const Device &device, const Choice &choice, const Tensor &values, const Tensor &indices,
                const Tensor &x) {
    if (values.empty()) return {};
    const Tensor rows = withAxisLast(x, choice.axis);
    const Tensor valueRows = withAxisLast(values, choice.axis);
    const Tensor indexRows = withAxisLast(indices, choice.axis);
    const int64_t length = rows.shape.back();
    REQUIRE(indices.dtype == kI64 || length <= int64_t{1} << 31, kBadDtype,
            "the indices are {}, but the axis has {} elements; need I64", indices.dtype, length);

    const Order ascending = ascendingOrderOf(x.dtype);
    const auto planPick = [&](const Tensor &dense) {
        return planOn(
            device, Problem{.dtype = x.dtype,
                            .largest = choice.largest,
                            .order = choice.largest ? ascending.reversed() : ascending,
                            .length = length,
                            .k = choice.k,
                            .lastOnly = choice.lastOnly,
                            .results = {valueRows.strides.back(), indexRows.strides.back(), indexTypeOf(indices.dtype)},
                            .rows = Loop(leadingExtents(rows), {dense.strides, valueRows.strides, indexRows.strides})});
    };
    if (rows.hasDenseRows()) return planPick(rows);

    PlanBuilder<Args> plan(device);
    const Buffer dense = plan.stageInput(plan.argument(plan.args.x, rows), false);
    plan.add(planPick(dense), plan.argument(plan.args.values, valueRows), plan.argument(plan.args.indices, indexRows),
             dense);
    return plan.finish();
}

} // namespace infini::topk
