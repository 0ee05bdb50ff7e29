#include "infiniop/gemm/dense/cuda/params.h"
#include "infiniop/gemm/dense/nvidia/plans.h"

namespace infini::gemm {

Plan<Args> planTf32(const nvidia::Device &device, int64_t side, Dtypes dtypes) {
    const auto name = [&](std::string_view grain) {
        return fmt::format("gemm::gemmTf32<{}, {}, {}, gemm::Grain::{}>", nvidia::typeName(dtypes.c),
                           nvidia::typeName(dtypes.a), nvidia::typeName(dtypes.b), grain);
    };
    const auto *coarsest = side % kMixedRows == 0 ? "kTiles" : (side % 4 == 0 ? "kFours" : "kElements");
    const std::vector<nvidia::Kernel> kernels =
        device.load({.file = "infiniop/gemm/dense/cuda/tf32.cuh", .kernels = {name("kElements"), name(coarsest)}});
    const nvidia::LaunchShape shape(ceilDiv(side, kMixedRows) * ceilDiv(side, kMixedColumns), 32 * kMixedWarps,
                                    sizeof(MixedAccumulators));
    return {.run = [=](const Args &args, Context context) {
        const bool aligned = isAligned(args.c, 4 * sizeOf(dtypes.c)) && isAligned(args.a, 4 * sizeOf(dtypes.a)) &&
                             isAligned(args.b, 4 * sizeOf(dtypes.b));
        const MixedParams params{args.c, args.a, args.b, static_cast<int>(side)};
        kernels[aligned ? 1 : 0].launch(shape, context.stream, &params);
    }};
}

} // namespace infini::gemm
