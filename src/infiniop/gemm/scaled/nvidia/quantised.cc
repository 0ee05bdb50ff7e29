#include "infiniop/gemm/linear/nvidia/records.h"
#include "infiniop/gemm/packed/nvidia/sources.h"
#include "infiniop/gemm/scaled/nvidia/plans.h"

namespace infini::scaled {

Plan<Args> planQuantised(const nvidia::Device &device, const Problem &p) {
    // A warp's panel cannot be part gates and part up projections.
    const bool hasWholePanels = p.activation.isInterleaved || p.columns() % mixed::kPanel == 0;
    if (p.activation.kind != Activation::kNone && !(p.activation.isGated() && hasWholePanels))
        return planUnfused(device, p);
    const Plan<mixed::Args> gemm = p.packed
                                       ? linear::planOnRecords(device, *p.packed, tilingOf(p), p.x)
                                       : packed::planOnMxfp4(device, static_cast<int>(p.lines()), tilingOf(p), p.x);
    return {gemm.workspace, [run = gemm.run](const Args &args, Context context) {
                run({.y = args.y,
                     .x = args.x,
                     .weights = {args.weights, args.weightScales},
                     .bias = args.bias,
                     .offsets = args.offsets,
                     .order = args.order,
                     .residual = args.residual,
                     .yScale = args.yScale},
                    context);
            }};
}

} // namespace infini::scaled
