#include "infiniop/gemm/scaled/scaled.h"
#include "infiniop/reduce/norm/normalize.h"

namespace infini::scaled {
namespace {

void decompose(BuilderFor<NormedProblem> &plan, const NormedProblem &p) {
    const Buffer normed = plan.temporaryLike(p.gemm.x);
    const auto rmsNorm =
        norm::Normalization(norm::Kind::kRmsNorm, normed, p.gemm.x, p.epsilon).with(norm::kWeight, &p.weight);
    const auto bindNorm = [](const Args &args, void *y) {
        return norm::Args(y, args.x).with(norm::kWeight, args.normWeight);
    };
    const auto bindGemm = [](Args args, const void *x) {
        args.x = x;
        return args;
    };
    Problem gemm = p.gemm;
    gemm.x = normed;
    plan.add(norm::plan(plan.device, rmsNorm), bindNorm, normed);
    plan.add(planOn(plan.device, gemm), bindGemm, normed);
}

} // namespace

Plan<Args> planDecomposed(const Device &device, const NormedProblem &problem) {
    BuilderFor<NormedProblem> plan(device);
    decompose(plan, problem);
    return plan.finish();
}

} // namespace infini::scaled

DECOMPOSITION(scaled, NormedProblem)
