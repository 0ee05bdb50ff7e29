#include "infiniop/gemm/dense/mixed.h"

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/gemm/dense/cuda/params.h"

namespace infini::gemm {
namespace {

PlanFor<MixedProduct> planMixed(const nvidia::Device &device, const MixedProduct &product) {
    const auto name = [&](std::string_view grain) {
        return fmt::format("gemm::gemmTf32<{}, {}, {}, gemm::Grain::{}>", nvidia::typeName(product.c),
                           nvidia::typeName(product.a), nvidia::typeName(product.b), grain);
    };
    const auto *coarsest = product.side % kMixedRows == 0 ? "kTiles" : (product.side % 4 == 0 ? "kFours" : "kElements");
    const std::vector<nvidia::Kernel> kernels =
        device.load({.file = "infiniop/gemm/dense/cuda/mixed.cuh", .kernels = {name("kElements"), name(coarsest)}});
    const nvidia::LaunchShape shape(ceilDiv(product.side, kMixedRows) * ceilDiv(product.side, kMixedColumns),
                                    32 * kMixedWarps, sizeof(MixedAccumulators));
    return {.run = [=](const MixedProduct::Args &args, Context context) {
        const bool aligned = isAligned(args.c, 4 * sizeOf(product.c)) && isAligned(args.a, 4 * sizeOf(product.a)) &&
                             isAligned(args.b, 4 * sizeOf(product.b));
        const MixedParams params{args.c, args.a, args.b, static_cast<int>(product.side)};
        kernels[aligned ? 1 : 0].launch(shape, context.stream, &params);
    }};
}

} // namespace
} // namespace infini::gemm

BACKEND(gemm, MixedProduct, nvidia, planMixed)
