#include "infiniop/devices/nvidia/nest.h"
#include "infiniop/gemm/dense/cuda/params.h"
#include "infiniop/gemm/dense/nvidia/plans.h"

namespace infini::gemm {
namespace {

struct GemvTiling {
    std::string kernel; // Without its last argument, which says whether the packs are aligned.
    int64_t columnsPerBlock;
    int64_t stepLength; // Of a block.
    int64_t blocksPerMultiprocessor;
};

GemvTiling chooseTiling(const Problem &p) {
    const int64_t packSize = kPackBytes / sizeOf(p.dtype);
    const char *type = nvidia::typeName(p.dtype);
    if (p.b.rowMajor) {
        return {fmt::format("gemm::gemvByRows<{}", type), kLanes * packSize,
                int64_t{kGemvThreads} / kLanes * kRowPacksInFlight, 8};
    }
    const int64_t packs = p.k / packSize;
    const int threads = packs > 128 ? kGemvThreads : 16;
    return {fmt::format("gemm::gemvByColumns<{}, {}", type, threads), kGemvThreads / threads,
            threads * packSize * kColumnPacksInFlight, 2};
}

} // namespace

Plan<Args> planGemv(const nvidia::Device &device, const Problem &p) {
    const auto strides = [](const Matrix &matrix, bool hasRows) {
        return Dims{matrix.batchStride, hasRows ? matrix.offsetOf(0, 1, 0) : 0};
    };
    const Loop loop(Dims{p.batches, p.m}, {strides(p.c, true), strides(p.a, true), strides(p.b, false)});
    const nvidia::Nest vectors(loop);

    // Split-K makes up for columns that are too few to occupy the GPU.
    const GemvTiling tiling = chooseTiling(p);
    const int64_t columnBlocks = ceilDiv(p.n, tiling.columnsPerBlock);
    const int64_t wantedSplits = std::max<int64_t>(
        device.traits.multiprocessors * tiling.blocksPerMultiprocessor / (columnBlocks * loop.count()), 1);
    const int64_t sizeK = std::max<int64_t>(p.k, 1);
    const int64_t splitLength = roundUp(std::min<int64_t>(ceilDiv(sizeK, wantedSplits), 1 << 30), tiling.stepLength);
    const int64_t splits = ceilDiv(sizeK, splitLength);
    const nvidia::LaunchShape shape(columnBlocks * splits * loop.count(), kGemvThreads);
    const nvidia::LaunchShape reduceShape(splits > 1 ? ceilDiv(4 * loop.count() * p.n, kGemvThreads) : 0, kGemvThreads);

    const int64_t packSize = kPackBytes / sizeOf(p.dtype);
    const bool bPacked = (p.b.rowMajor ? p.n : p.k) % packSize == 0 && p.b.pitch % packSize == 0 &&
                         nvidia::keepsAlignment(loop, 2, packSize);
    const bool aPacked = p.b.rowMajor || (p.a.rowMajor && nvidia::keepsAlignment(loop, 1, packSize));
    const std::vector<nvidia::Kernel> kernels =
        device.load({.file = "infiniop/gemm/dense/cuda/gemv.cuh",
                     .kernels = {tiling.kernel + ", true>", tiling.kernel + ", false>",
                                 fmt::format("gemm::reduceSplitK<{}>", nvidia::typeName(p.dtype))}});
    const GemvParams sizes{.n = p.n,
                           .k = p.k,
                           .splitLength = splitLength,
                           .aStride = p.a.offsetOf(0, 0, 1),
                           .bPitch = p.b.pitch,
                           .columnBlocks = static_cast<unsigned>(columnBlocks),
                           .splits = static_cast<unsigned>(splits),
                           .vectors = static_cast<unsigned>(loop.count())};

    return {splits > 1 ? splits * loop.count() * p.n * sizeof(float) : 0,
            [=, readsPacksOfA = !p.b.rowMajor](const Args &args, Context context) {
                GemvParams params = sizes;
                params.c = args.c;
                params.a = args.a;
                params.b = args.b;
                params.partials = static_cast<float *>(context.workspace);
                params.alpha = args.alpha;
                params.beta = args.beta;
                const bool aligned = aPacked && bPacked && isAligned(args.b, kPackBytes) &&
                                     (!readsPacksOfA || isAligned(args.a, kPackBytes));
                kernels[aligned ? 0 : 1].launch(shape, context.stream, &params, vectors.data());
                if (splits > 1) kernels[2].launch(reduceShape, context.stream, &params, vectors.data());
            }};
}

} // namespace infini::gemm
