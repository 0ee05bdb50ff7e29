#include "infiniop/devices/nvidia/nest.h"
#include "infiniop/gemm/dense/cuda/params.h"
#include "infiniop/gemm/dense/nvidia/plans.h"

namespace infini::gemm {
namespace {

struct Tiling {
    std::string kernel; // Without its last argument, which says whether the packs are aligned.
    int64_t columnsPerBlock;
    int64_t depthPerStep; // Of a block.
    int64_t blocksPerMultiprocessor;
};

Tiling chooseTiling(const Product &p) {
    const int64_t packSize = kPackBytes / sizeOf(p.dtype);
    const char *type = nvidia::typeName(p.dtype);
    if (p.b.rowMajor) {
        return {fmt::format("gemm::sumRows<{}", type), kLanes * packSize,
                int64_t{kVectorThreads} / kLanes * kRowPacksInFlight, 8};
    }
    const int64_t packs = p.k / packSize;
    const int threads = packs > 128 ? kVectorThreads : 16;
    return {fmt::format("gemm::dotColumns<{}, {}", type, threads), kVectorThreads / threads,
            threads * packSize * kColumnPacksInFlight, 2};
}

} // namespace

Plan<Args> planVectorProducts(const nvidia::Device &device, const Product &p) {
    const auto strides = [](const Matrix &matrix, bool hasRows) {
        return Dims{matrix.batchStride, hasRows ? matrix.offsetOf(0, 1, 0) : 0};
    };
    const Loop loop(Dims{p.batches, p.m}, {strides(p.c, true), strides(p.a, true), strides(p.b, false)});
    const nvidia::Nest vectors(loop);

    // Slabs of k make up for columns that are too few to occupy the GPU.
    const Tiling tiling = chooseTiling(p);
    const int64_t columnBlocks = ceilDiv(p.n, tiling.columnsPerBlock);
    const int64_t wantedSlabs = std::max<int64_t>(
        device.traits.multiprocessors * tiling.blocksPerMultiprocessor / (columnBlocks * loop.count()), 1);
    const int64_t depth = std::max<int64_t>(p.k, 1);
    const int64_t slabDepth = roundUp(std::min<int64_t>(ceilDiv(depth, wantedSlabs), 1 << 30), tiling.depthPerStep);
    const int64_t slabs = ceilDiv(depth, slabDepth);
    const nvidia::LaunchShape shape(columnBlocks * slabs * loop.count(), kVectorThreads);
    const nvidia::LaunchShape sumShape(slabs > 1 ? ceilDiv(4 * loop.count() * p.n, kVectorThreads) : 0, kVectorThreads);

    const int64_t packSize = kPackBytes / sizeOf(p.dtype);
    const bool bPacked = (p.b.rowMajor ? p.n : p.k) % packSize == 0 && p.b.pitch % packSize == 0 &&
                         nvidia::keepsAlignment(loop, 2, packSize);
    const bool aPacked = p.b.rowMajor || (p.a.rowMajor && nvidia::keepsAlignment(loop, 1, packSize));
    const std::vector<nvidia::Kernel> kernels =
        device.load({.file = "infiniop/gemm/dense/cuda/vector.cuh",
                     .kernels = {tiling.kernel + ", true>", tiling.kernel + ", false>",
                                 fmt::format("gemm::sumSlabs<{}>", nvidia::typeName(p.dtype))}});
    const VectorParams sizes{.n = p.n,
                             .k = p.k,
                             .slabDepth = slabDepth,
                             .aStride = p.a.offsetOf(0, 0, 1),
                             .bPitch = p.b.pitch,
                             .columnBlocks = static_cast<unsigned>(columnBlocks),
                             .slabs = static_cast<unsigned>(slabs),
                             .vectors = static_cast<unsigned>(loop.count())};

    return {slabs > 1 ? slabs * loop.count() * p.n * sizeof(float) : 0,
            [=, readsPacksOfA = !p.b.rowMajor](const Args &args, Context context) {
                VectorParams params = sizes;
                params.c = args.c;
                params.a = args.a;
                params.b = args.b;
                params.partials = static_cast<float *>(context.workspace);
                params.alpha = args.alpha;
                params.beta = args.beta;
                const bool aligned = aPacked && bPacked && isAligned(args.b, kPackBytes) &&
                                     (!readsPacksOfA || isAligned(args.a, kPackBytes));
                kernels[aligned ? 0 : 1].launch(shape, context.stream, &params, vectors.data());
                if (slabs > 1) kernels[2].launch(sumShape, context.stream, &params, vectors.data());
            }};
}

} // namespace infini::gemm
