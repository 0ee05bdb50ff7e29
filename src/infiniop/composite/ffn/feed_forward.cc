#include "infiniop/composite/ffn/feed_forward.h"

#include "infiniop/elementwise/copy/copy.h"
#include "infiniop/elementwise/expr/builtin.h"
#include "infiniop/elementwise/map/gate.h"
#include "infiniop/gemm/dense/gemm.h"
#include "infiniop/reduce/norm/normalize.h"

namespace infini {
namespace {

using Args = FeedForward::Args;

// The first and the last stage, each with the address of its intermediate tensor.
struct Stage {
    const Args &args;
    void *intermediate;
};

Plan<Stage> planNorm(const Device &device, const FeedForward &block, const Tensor &normed) {
    if (normed.dtype == block.in.dtype) {
        const auto norm = norm::plan(device, norm::Normalization(norm::Kind::kRmsNorm, normed, block.in, block.epsilon)
                                                 .with(norm::kWeight, &block.normWeight));
        return {norm.workspace, [=](const Stage &stage, Context context) {
                    norm.run(norm::Args(stage.intermediate, stage.args.in).with(norm::kWeight, stage.args.normWeight),
                             context);
                }};
    }
    // Only expressions mix dtypes. The unit keeps the squares in range.
    const auto norm = expr::planBuiltin(
        device,
        "unit = maximum(max(abs(x)), sqrt(eps)); u = x / unit; y = u * rsqrt(mean(u * u) + eps / unit / unit) * w",
        {named("y", normed), named("x", block.in), named("w", block.normWeight), {"eps", block.epsilon}});
    return {norm.workspace, [=](const Stage &stage, Context context) {
                norm.run({stage.intermediate, {stage.args.in, stage.args.normWeight}}, context);
            }};
}

// The product adds to the residual where it lies in out.
Plan<Stage> planDownInPlace(const Device &device, const FeedForward &block, const Tensor &gated) {
    const auto product = gemm::plan(device, block.out, gated, block.down);
    const bool adds = block.residual != nullptr;
    const auto start = adds ? copy::planCopy(device, block.out, *block.residual) : PlanFor<copy::Copy>{};
    return {product.workspace, [=](const Stage &stage, Context context) {
                const Args &args = stage.args;
                if (args.out != args.residual) start.run({args.out, args.residual}, context);
                product.run({args.out, stage.intermediate, args.down, 1, adds ? 1.0F : 0.0F}, context);
            }};
}

// For an out that a product cannot write: of another dtype, or of an unusual layout.
Plan<Stage> planDownThroughWorkspace(const Device &device, const FeedForward &block, const Tensor &gated) {
    const Tensor projected = Tensor::dense(gated.dtype, block.out.shape);
    const auto product = gemm::plan(device, projected, gated, block.down);
    const auto finish = expr::planBuiltin(device, block.residual != nullptr ? "y = p + r" : "y = p",
                                          {named("y", block.out), named("p", projected), named("r", block.residual)});
    WorkspaceLayout layout;
    layout.reserve(projected.denseBytes());
    const size_t scratch = layout.reserve(static_cast<int64_t>(std::max(product.workspace, finish.workspace)));
    return {layout.size(), [=](const Stage &stage, Context context) {
                product.run({context.workspace, stage.intermediate, stage.args.down, 1, 0}, context.from(scratch));
                finish.run({stage.args.out, {context.workspace, stage.args.residual}}, context.from(scratch));
            }};
}

} // namespace

PlanFor<FeedForward> planFeedForward(const Device &device, const FeedForward &block) {
    if (block.out.empty()) return {};
    const auto rowsOf = [&](int64_t width) { return Tensor::dense(block.down.dtype, Dims{block.in.shape[0], width}); };
    const Tensor normed = rowsOf(block.in.shape[1]);
    const Tensor gateUp = rowsOf(block.gateUp.shape[1]);
    const Tensor gated = rowsOf(block.down.shape[0]);

    const auto norm = planNorm(device, block, normed);
    const auto up = gemm::plan(device, gateUp, normed, block.gateUp);
    const auto gate = planSiluGate(device, gated, gateUp);
    const bool direct = block.out.dtype == gated.dtype && gemm::canWrite(block.out);
    const auto down = (direct ? planDownInPlace : planDownThroughWorkspace)(device, block, gated);

    WorkspaceLayout layout;
    layout.reserve(std::max(normed.denseBytes(), gated.denseBytes())); // The first is dead before the second is made.
    const size_t gateUpOffset = layout.reserve(gateUp.denseBytes());
    const size_t scratchOffset =
        layout.reserve(static_cast<int64_t>(std::max({norm.workspace, up.workspace, down.workspace})));
    return {layout.size(), [=](const Args &args, Context context) {
                void *gateUpData = context.from(gateUpOffset).workspace;
                const Context scratch = context.from(scratchOffset);
                norm.run({args, context.workspace}, scratch);
                up.run({gateUpData, context.workspace, args.gateUp, 1, 0}, scratch);
                gate.run({context.workspace, gateUpData}, scratch);
                down.run({args, context.workspace}, scratch);
            }};
}

} // namespace infini
