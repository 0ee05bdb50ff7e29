#include "infiniop/sort/sample/sample.h"

#include "infiniop/core/builder.h"

#include <bit>

namespace infini::sample {
namespace {

void requireScalars(const Args &args, int64_t row) {
    REQUIRE(args.random[row] >= 0 && args.random[row] <= 1, kBadParam, "random_val is {}; need 0 to 1",
            args.random[row]);
    REQUIRE(args.topP[row] >= 0, kBadParam, "topp is {}; need 0 or more", args.topP[row]);
    REQUIRE(args.temperature[row] >= 0, kBadParam, "temperature is {}; need 0 or more", args.temperature[row]);
}

Plan<Args> planPick(const Device &device, Problem problem, const Tensor &logits) {
    if (logits.hasDenseRows()) return planOn(device, problem);
    PlanBuilder<Args> plan(device);
    const Buffer dense = plan.stageInput(plan.argument(plan.args.logits, logits), false);
    problem.pitch = dense.strides[0];
    const auto bind = [](Args args, const void *data) {
        args.logits = data;
        return args;
    };
    plan.add(planOn(device, problem), bind, dense);
    return plan.finish();
}

} // namespace

void requireVocabulary(Named tokens, Named logits) {
    constexpr int64_t kLargestVocabulary = int64_t{1} << 30;
    requireDtype(tokens, kIntegers);
    const int64_t vocabulary = logits.tensor->shape.back();
    REQUIRE(vocabulary > 0 && vocabulary <= kLargestVocabulary, kBadShape, "{} has {} logits in a row; need 1 to 2^30",
            logits.name, vocabulary);
    const IndexType type = indexTypeOf(tokens.tensor->dtype);
    REQUIRE(static_cast<int>(std::bit_width(static_cast<uint64_t>(vocabulary - 1))) <= 8 * type.bytes - type.isSigned,
            kBadDtype, "{} is {}, which cannot hold the index {}", tokens.name, tokens.tensor->dtype, vocabulary - 1);
}

Plan<Args> plan(const Device &device, const Tensor &result, const Tensor &probs) {
    requireDtype(NAMED(probs), kFloats);
    requireVocabulary(NAMED(result), NAMED(probs));
    const int64_t rows = probs.shape[0];
    const int64_t vocabulary = probs.shape[1];
    const IndexType type = indexTypeOf(result.dtype);
    if (rows == 0) return {};

    const Plan<Args> pick =
        planPick(device, {{rows, vocabulary, probs.strides[0], result.strides[0], type}, probs.dtype}, probs);
    return {pick.workspace, [=](const Args &args, Context context) {
                for (int64_t row = 0; row < rows; ++row) requireScalars(args, row);
                pick.run(args, context);
            }};
}

} // namespace infini::sample
