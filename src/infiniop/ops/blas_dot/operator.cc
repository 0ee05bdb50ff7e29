#include "infiniop/core/operator.h"
#include "infiniop/elementwise/blas1/blas1.h"
#include "infiniop/reduce/axes/reduction.h"

#include <infiniop/ops/blas_dot.h>

using namespace infini;

namespace {

struct BlasDot {
    static constexpr Signature kSignature{"blas_dot", input("x").fromLowest(), input("y").fromLowest(),
                                          output("result")};
    using Args = reduction::Args;

    static Plan<Args> plan(const Device &device, const Tensor &x, const Tensor &y, const Tensor &result) {
        requireRank(NAMED(x), 1, 1);
        const Plan<Args> dot = reduction::planScalar(device, {reduction::Product{}, reduction::Total{}}, NAMED(result),
                                                     {NAMED(x), NAMED(y)});
        return {dot.workspace, [dot, toX = blas1::firstElementOf(x), toY = blas1::firstElementOf(y)](const Args &args,
                                                                                                     Context context) {
                    dot.run({args.output, {advance(args.inputs[0], toX), advance(args.inputs[1], toY)}}, context);
                }};
    }

    static Args bind(const void *x, const void *y, void *result) { return {result, {x, y}}; }
};

} // namespace

infiniStatus_t infiniopCreateBlasDotDescriptor(infiniopHandle_t handle, infiniopBlasDotDescriptor_t *desc_ptr,
                                               infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t y,
                                               infiniopTensorDescriptor_t result) {
    return create<BlasDot>(handle, desc_ptr, x, y, result);
}

infiniStatus_t infiniopGetBlasDotWorkspaceSize(infiniopBlasDotDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopBlasDot(infiniopBlasDotDescriptor_t desc, void *workspace, size_t workspace_size, const void *x,
                               const void *y, void *result, void *stream) {
    return execute<BlasDot>(desc, {workspace, workspace_size}, stream, x, y, result);
}

infiniStatus_t infiniopDestroyBlasDotDescriptor(infiniopBlasDotDescriptor_t desc) { return destroy(desc); }

OPERATOR(BlasDot, BlasDot::kSignature);
