#include "infiniop/core/operator.h"
#include "infiniop/core/builder.h"
#include "infiniop/gemm/quantize/activations.h"

#include <infiniop/ops/quantize.h>

#include <cmath>

using namespace infini;

namespace {

struct Quantize {
    static constexpr Signature kSignature{"quantize",
                                          output("codes"),
                                          output("scales").orAbsent(),
                                          input("x"),
                                          input("static_scale").orAbsent(),
                                          input("norm_weight").orAbsent()};
    using Problem = quantize::Activations;
    using Args = Problem::Args;

    static Plan<Args> plan(const Device &device, const Tensor &codes, const Tensor *scales, const Tensor &x,
                           const Tensor *static_scale, const Tensor *norm_weight, int prologue, float epsilon) {
        REQUIRE(prologue >= 0 && prologue <= 2, kBadParam, "prologue is {}; need PLAIN, RMS_NORM or SWIGLU", prologue);
        const auto kind = static_cast<quantize::Prologue>(prologue);
        const bool normalises = kind == quantize::Prologue::kRmsNorm;
        REQUIRE(normalises || norm_weight == nullptr, kBadParam, "norm_weight is only for RMS_NORM");
        REQUIRE(!normalises || (epsilon >= 0 && std::isfinite(epsilon)), kBadParam,
                "epsilon is {}; need a finite number that is 0 or more", epsilon);
        requireDtype(NAMED(codes), {INFINI_DTYPE_F8, INFINI_DTYPE_I8});
        requireDtype(NAMED(x), kFloatsUpTo32);
        requireDtype(NAMED(norm_weight), kFloatsUpTo32);
        requireRank(NAMED(codes), 2, 2);
        const int64_t rows = codes.shape[0];
        const int64_t width = widthOf(NAMED(codes), 1);
        requireShape(NAMED(x), Dims{rows, kind == quantize::Prologue::kSwiglu ? 2 * width : width}, NAMED(codes));
        requireShape(NAMED(norm_weight), Dims{width}, NAMED(codes));
        REQUIRE((scales == nullptr) != (static_scale == nullptr), scales == nullptr ? kNullPointer : kBadParam,
                "need either scales or static_scale");
        requireDtype(NAMED(static_scale), {kF32});
        REQUIRE(static_scale == nullptr || static_scale->elements() == 1, kBadShape,
                "static_scale is {}; need 1 element", static_scale->shape);
        const quantize::Granularity granularity =
            scales != nullptr ? quantize::granularityOf(NAMED(scales), NAMED(codes)) : quantize::Granularity::kTensor;

        PlanBuilder<Args> steps(device);
        const Buffer found = scales != nullptr ? steps.argument(steps.args.scales, *scales) : Buffer{};
        if (codes.empty()) {
            if (scales != nullptr && !scales->empty()) steps.fill(found, bitsOfFloat(1));
            return steps.finish();
        }
        const Buffer output = steps.stageOutput(steps.argument(steps.args.codes, codes), codes.hasDenseRows());
        const Buffer input = steps.stageInput(steps.argument(steps.args.x, x), x.hasDenseRows());
        const Problem problem{.codes = output,
                              .x = input,
                              .scales = quantize::gridOf(scales != nullptr ? *scales : *static_scale),
                              .weight = norm_weight != nullptr ? std::optional(*norm_weight) : std::nullopt,
                              .granularity = granularity,
                              .isStatic = static_scale != nullptr,
                              .prologue = kind,
                              .epsilon = epsilon};
        const auto bind = [](Args args, void *stagedCodes, const void *stagedX) {
            args.codes = stagedCodes;
            args.x = stagedX;
            return args;
        };
        steps.add(planOn(device, problem), bind, output, input);
        return steps.finish();
    }
};

} // namespace

infiniStatus_t infiniopCreateQuantizeDescriptor(infiniopHandle_t handle, infiniopQuantizeDescriptor_t *desc_ptr,
                                                infiniopTensorDescriptor_t codes, infiniopTensorDescriptor_t scales,
                                                infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t static_scale,
                                                infiniopTensorDescriptor_t norm_weight,
                                                infiniopQuantizePrologue_t prologue, float epsilon) {
    return create<Quantize>(handle, desc_ptr, codes, scales, x, static_scale, norm_weight, static_cast<int>(prologue),
                            epsilon);
}

infiniStatus_t infiniopGetQuantizeWorkspaceSize(infiniopQuantizeDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopQuantize(infiniopQuantizeDescriptor_t desc, void *workspace, size_t workspace_size, void *codes,
                                void *scales, const void *x, const void *static_scale, const void *norm_weight,
                                void *stream) {
    return execute<Quantize>(desc, {workspace, workspace_size}, stream, codes, scales, x, static_scale, norm_weight);
}

infiniStatus_t infiniopDestroyQuantizeDescriptor(infiniopQuantizeDescriptor_t desc) { return destroy(desc); }

OPERATOR(Quantize, Quantize::kSignature, .create = "prologue epsilon");
