#include "infiniop/index/scatter/scatter.h"

#include "infiniop/core/views.h"

#include <cmath>

namespace infini::scattering {
namespace {

Plan<Buffers> planUpdates(const Device &device, const Operation &operation, const Tensor &input) {
    const auto copyInput = copy::planCopy(device, operation.output, input);
    if (operation.updates.empty()) return afterCopy(copyInput, {});
    const Tensor output = withAxisLast(operation.output, operation.axis);
    const Tensor updates = withAxisLast(operation.updates, operation.axis);
    const Tensor indices = withAxisLast(operation.indices, operation.axis);
    const DimsView shape = leadingExtents(updates);
    Dims distinct(shape.begin(), shape.end());
    for (size_t d = 0; d < distinct.size(); ++d) distinct[d] = indices.strides[d] == 0 ? 1 : distinct[d];
    const Dims lists = denseStrides(distinct);

    const bool computes = operation.rule.combine != Combine::kAssign && kFloats.has(output.dtype);
    return planOn(device, Problem{.dtype = computes ? output.dtype : wordOfSize(sizeOf(output.dtype)),
                                  .rule = operation.rule,
                                  .axis = {updates.shape.back(), output.shape.back(), output.strides.back(),
                                           updates.strides.back(), indices.strides.back(), indexTypeOf(indices.dtype),
                                           indexRange(device, operation.indicesName, -output.shape.back(),
                                                      output.shape.back() - 1, operation.padding)},
                                  .lines = Loop(shape, {output.strides, updates.strides, indices.strides, lists}),
                                  .lists = Loop(distinct, {lists, indices.strides}),
                                  .copyInput = copyInput,
                                  .linesCoverInput =
                                      input == operation.output && product(shape) == product(leadingExtents(output))});
}

} // namespace

bool Problem::hasWideSlices() const {
    constexpr int64_t kNarrowest = 8;
    if (lines.rank() == 0) return false;
    const Loop::Dim &densest = lines.dims().front();
    return densest.strides[kIndices] == 0 && densest.extent >= kNarrowest &&
           (axis.extent == 1 || std::abs(densest.strides[kOutput]) < std::abs(axis.outputStride));
}

Plan<Buffers> afterCopy(const PlanFor<copy::Copy> &copyInput, const Plan<Buffers> &update) {
    return {update.workspace, [=](const Buffers &buffers, Context context) {
                if (buffers.input != buffers.output) copyInput.run({buffers.output, buffers.input}, context);
                update.run(buffers, context);
            }};
}

Plan<Args> plan(const Device &device, const Operation &operation) {
    const Tensor &output = operation.output;
    REQUIRE(!output.empty() || operation.updates.empty(), kBadShape,
            "output is {}, which has no element for {} to name", output.shape, operation.indicesName);
    if (output.empty()) return {};
    const Tensor &input = operation.input != nullptr ? *operation.input : output;
    const Plan<Buffers> update = planUpdates(device, operation, input);
    return {update.workspace, [=, isDescribed = operation.input != nullptr](const Args &args, Context context) {
                const bool copies = args.input != nullptr && args.input != args.output;
                REQUIRE(!copies || isDescribed, kBadParam, "input is given, but its descriptor was NULL");
                update.run({args.output, args.updates, args.indices, copies ? args.input : args.output}, context);
            }};
}

Plan<Args> planSlices(const Device &device, const Tensor &output, const Tensor *input, const Tensor &index,
                      const Tensor &source, int64_t dim, Rule rule) {
    requireDtype(NAMED(output), kFloats | kIndexTypes);
    requireAlike(NAMED(output), {NAMED(input)});
    requireSameDtype(NAMED(output), {NAMED(source)});
    requireRank(NAMED(output), 1);
    requireDtype(NAMED(index), kIndexTypes);
    requireRank(NAMED(index), 1, 1);
    const int axis =
        resolveAxis("dim", static_cast<int>(std::clamp<int64_t>(dim, INT32_MIN, INT32_MAX)), NAMED(output));
    Dims shape = output.shape;
    shape[axis] = index.shape[0];
    REQUIRE(source.shape == shape, kBadShape, "source is {}, but output {} and index {} need {}", source.shape,
            output.shape, index.shape, shape);
    REQUIRE(kFloats.has(output.dtype) || (rule.alpha == std::trunc(rule.alpha) && std::abs(rule.alpha) < 0x1p63),
            kBadParam, "alpha is {}; {} needs a whole number", rule.alpha, output.dtype);

    Tensor indices{index.dtype, shape, Dims(shape.size())};
    indices.strides[axis] = index.strides[0];
    return plan(device, {output, input, indices, source, axis, rule, "index"});
}

} // namespace infini::scattering
