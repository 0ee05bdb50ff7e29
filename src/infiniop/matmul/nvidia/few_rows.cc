#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/matmul/cuda/params.h"
#include "infiniop/matmul/nvidia/plans.h"

namespace infini::matmul {

bool suitsFewRows(const Product &p) {
    // Narrow products would leave most multiprocessors idle, since a block takes all of k.
    const bool fillsDevice = p.k <= 8 * p.n;
    return isHalf(p.dtype) && p.batches == 1 && p.m <= kMostFewRows && p.a.rowMajor && !p.b.rowMajor && fillsDevice &&
           p.k < (1 << 30);
}

Plan<Args> planFewRows(const nvidia::Device &device, const Product &p) {
    // Each block reads all of a from the L2 cache, so with more rows it takes more columns.
    const int tiles = p.m > 8 ? 2 : 1;
    const nvidia::LaunchShape shape(ceilDiv(p.n, 16 * tiles), fewRowsThreads(tiles));
    const auto named = [&](bool aligned) {
        return fmt::format("matmul::multiplyFewRows<{0}, {1}, {1}, {2}>", nvidia::typeName(p.dtype), tiles, aligned);
    };
    const std::vector<nvidia::Kernel> kernels =
        device.load({.file = "infiniop/matmul/cuda/few_rows.cuh", .kernels = {named(true), named(false)}});
    const bool packed = (p.k | p.a.pitch | p.b.pitch) % (kPackBytes / sizeOf(p.dtype)) == 0;

    return {.run = [=](const Args &args, Context context) {
        const FewRowsParams params{args.c,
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
        const bool aligned = packed && isAligned(args.a, kPackBytes) && isAligned(args.b, kPackBytes);
        kernels[aligned ? 0 : 1].launch(shape, context.stream, &params);
    }};
}

} // namespace infini::matmul
