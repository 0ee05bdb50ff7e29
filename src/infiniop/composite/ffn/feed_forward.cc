#include "infiniop/composite/ffn/feed_forward.h"

#include "infiniop/elementwise/expr/expr.h"
#include "infiniop/elementwise/map/gate.h"
#include "infiniop/gemm/dense/gemm.h"
#include "infiniop/reduce/norm/normalize.h"

namespace infini {
namespace {

using FfnBuilder = BuilderFor<FeedForward>;

void addFfnNorm(FfnBuilder &plan, const Buffer &y, const Buffer &x, const Buffer &weight, float epsilon) {
    if (y.dtype == x.dtype) {
        const auto rmsNorm = norm::Normalization(norm::Kind::kRmsNorm, y, x, epsilon).with(norm::kWeight, &weight);
        const auto bind = [](const FeedForward::Args &args, void *normed) {
            return norm::Args(normed, args.in).with(norm::kWeight, args.normWeight);
        };
        return plan.add(norm::plan(plan.device, rmsNorm), bind, y);
    }
    // Only expressions mix dtypes. The unit keeps the squares in range.
    using namespace math;
    const Expr unit = maximum(rowMax(abs(x)), sqrt(Expr(epsilon)));
    const Expr u = x / unit;
    assign(y, u * rsqrt(rowMean(u * u) + epsilon / unit / unit) * weight);
}

// c = a @ b + beta * c, where c may also be column-major.
void addFfnGemm(FfnBuilder &plan, const Buffer &c, const Buffer &a, const Buffer &b, float beta = 0) {
    const auto bind = [beta](const FeedForward::Args & /*args*/, void *result, const void *left, const void *right) {
        return gemm::Args{result, left, right, 1, beta};
    };
    plan.add(gemm::plan(plan.device, c, a, b), bind, c, a, b);
}

} // namespace

PlanFor<FeedForward> planFeedForward(const Device &device, const FeedForward &p) {
    if (p.out.empty()) return {};
    FfnBuilder plan(device);
    const auto rowsOf = [&](int64_t width) { return plan.temporary(p.down.dtype, {p.in.shape[0], width}); };
    const Buffer normed = rowsOf(p.in.shape[1]);
    const Buffer gateUp = rowsOf(p.gateUp.shape[1]);
    const Buffer gated = rowsOf(p.down.shape[0]);
    addFfnNorm(plan, normed, plan.argument(plan.args.in, p.in), plan.argument(plan.args.normWeight, p.normWeight),
               p.epsilon);
    addFfnGemm(plan, gateUp, normed, plan.argument(plan.args.gateUp, p.gateUp));
    plan.add(planSiluGate(device, gated, gateUp), gated, gateUp);

    const Buffer out = plan.argument(plan.args.out, p.out);
    const Buffer down = plan.argument(plan.args.down, p.down);
    const auto residual = [&] { return plan.argument(plan.args.residual, *p.residual); };
    if (out.dtype == gated.dtype && gemm::canWrite(out)) {
        if (p.residual != nullptr) plan.copy(out, residual());
        addFfnGemm(plan, out, gated, down, p.residual != nullptr ? 1 : 0);
    } else {
        const Buffer projected = rowsOf(p.out.shape[1]);
        addFfnGemm(plan, projected, gated, down);
        assign(out, p.residual != nullptr ? projected + residual() : projected);
    }
    return plan.finish();
}

} // namespace infini
