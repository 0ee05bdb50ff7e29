#include "infiniop/elementwise/expr/operations.h"
#include "infiniop/gemm/dense/gemm.h"

namespace infini::gemm {
namespace {

void decompose(BuilderFor<Problem> &plan, const Problem &p) {
    const Dtypes dtypes = p.mixed.value_or(Dtypes{p.dtype, p.dtype, p.dtype});
    const auto layoutOf = [&](Dtype dtype, const Matrix &matrix, int64_t rows, int64_t columns) {
        return Tensor{dtype,
                      {p.batches, rows, columns},
                      {matrix.batchStride, matrix.offsetOf(0, 1, 0), matrix.offsetOf(0, 0, 1)}};
    };
    const Buffer c = plan.argument(plan.args.c, layoutOf(dtypes.c, p.c, p.m, p.n));
    const Buffer a = plan.argument(plan.args.a, layoutOf(dtypes.a, p.a, p.m, p.k));
    const Buffer b = plan.argument(plan.args.b, layoutOf(dtypes.b, p.b, p.k, p.n));
    if (p.mixed && dtypes.c == kF32) return matmulInto(c, a, b);
    if (p.mixed) return assign(c, matmul(a, b, kF32));
    if (p.k == 0) {
        const Expr beta = plan.scalar(&Args::beta);
        return assign(c, where(equal(beta, 0), 0, c * beta));
    }
    plan.add(planOn(plan.device, primitives::Gemm{c, a, b}), [](const Args &args) { return args; });
}

} // namespace
} // namespace infini::gemm

DECOMPOSITION(gemm, Problem)
