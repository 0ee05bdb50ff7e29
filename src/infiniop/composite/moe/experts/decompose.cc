#include "infiniop/composite/moe/experts/experts.h"
#include "infiniop/elementwise/expr/operations.h"

namespace infini::experts {
namespace {

void decompose(BuilderFor<TypedMixing> &plan, const TypedMixing &p) {
    const Dims routes{p.tokens, p.topk, 1};
    const Buffer ids = plan.argument(plan.args.ids, kI32, routes);
    const Buffer weights = plan.argument(plan.args.weights, kF32, routes);
    const Buffer outputs =
        plan.argument(plan.args.outputs, kF32, {p.tokens, p.topk, p.outputPitch}).slice(2, 0, p.width);
    require(p.experts, ids);
    assign(plan.argument(plan.args.y, {p.dtype, {p.tokens, 1, p.width}, {p.yPitch, 0, 1}}),
           sumAlong(where(ids >= 0 && ids <= p.experts.most, weights * outputs, 0), 1, kF32));
}

} // namespace
} // namespace infini::experts

DECOMPOSITION(experts, TypedMixing)
