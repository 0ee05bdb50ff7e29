#include "infiniop/devices/nvidia/slots.h"
#include "infiniop/gemm/dense/cuda/params.h"
#include "infiniop/gemm/dense/nvidia/plans.h"

namespace infini::gemm {

namespace {

bool hasPackedLines(const Problem &p) { return (p.k | p.a.pitch | p.b.pitch) % (kPackBytes / sizeOf(p.dtype)) == 0; }

} // namespace

bool suitsGemvMma(const Problem &p) {
    // A narrow b would leave most multiprocessors idle, since a block takes all of k.
    const bool fillsDevice = p.k <= 8 * p.n;
    const bool beatsGemv = p.m > 1 || (hasPackedLines(p) && p.k >= 2048);
    return isHalf(p.dtype) && p.batches == 1 && p.m <= kMostGemvRows && p.a.rowMajor && !p.b.rowMajor && fillsDevice &&
           beatsGemv && p.k < (1 << 30);
}

Plan<Args> planGemvMma(const nvidia::Device &device, const Problem &p) {
    const GemvMmaTiling tiling{p.m <= 4 ? 4 : kMostGemvRows};
    const nvidia::LaunchShape shape(ceilDiv(p.n, tiling.columns()), tiling.threads());
    const auto named = [&](bool aligned) {
        return fmt::format("gemm::gemvMma<{}, {}, {}>", nvidia::typeName(p.dtype), tiling.mostRows, aligned);
    };
    const std::vector<nvidia::Kernel> kernels =
        device.load({.file = "infiniop/gemm/dense/cuda/gemv_mma.cuh", .kernels = {named(true), named(false)}});

    return {.run = [=, packed = hasPackedLines(p)](const Args &args, Context context) {
        const GemvMmaParams params{args.c,
                                   args.a,
                                   args.b,
                                   p.c.pitch,
                                   p.a.pitch,
                                   p.b.pitch,
                                   p.n,
                                   static_cast<int>(p.m),
                                   static_cast<int>(p.k),
                                   args.alpha,
                                   args.beta};
        const bool aligned = packed && nvidia::startPacks(args.a, args.b);
        kernels[aligned ? 0 : 1].launch(shape, context.stream, &params);
    }};
}

} // namespace infini::gemm
