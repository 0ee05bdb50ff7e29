#include "infiniop/elementwise/copy/copy.h"

#include "common/nvidia/context.h"
#include "infiniop/devices/nvidia/slots.h"
#include "infiniop/elementwise/copy/cuda/params.h"
#include "infiniop/elementwise/map/nvidia/map.h"

namespace infini::copy {
namespace {

struct TiledKernel {
    TiledKernel(const nvidia::Device &device, const char *name, int tileRows, int tileColumns, int extraRows,
                int elementBytes, const Transpose &transpose, const nvidia::Nest &batches)
        : down(ceilDiv(transpose.rows + extraRows, tileRows)), across(ceilDiv(transpose.columns, tileColumns)),
          shape(down * across * transpose.batches.count(), kTransposeThreads),
          kernel(device.load({.file = "infiniop/elementwise/copy/cuda/transpose.cuh",
                              .kernels = {fmt::format("copy::{}<{}, {}, {}, {}>", name, wordOfSize(elementBytes),
                                                      tileRows, tileColumns, batches.capacity())}})[0]) {}

    int64_t down, across;
    nvidia::LaunchShape shape;
    nvidia::Kernel kernel;
};

bool hasWholePacks(const Transpose &transpose, int packSize) {
    const auto lengths = {transpose.rows, transpose.columns, transpose.srcPitch, transpose.dstPitch};
    return std::ranges::all_of(lengths, [&](int64_t length) { return length % packSize == 0; }) &&
           nvidia::keepsAlignment(transpose.batches, 0, packSize) &&
           nvidia::keepsAlignment(transpose.batches, 1, packSize);
}

PlanFor<Copy> planTranspose(const nvidia::Device &device, int elementBytes, const Transpose &transpose) {
    const nvidia::Nest batches(transpose.batches);
    const int side = elementBytes == 1 ? 128 : 64;
    const TiledKernel ragged(device, "transposeRagged", side, elementBytes <= 4 ? 128 : 64,
                             kSectorBytes / elementBytes - 1, elementBytes, transpose, batches);
    std::optional<TiledKernel> packs;
    if (hasWholePacks(transpose, kPackBytes / elementBytes))
        packs.emplace(device, "transposePacks", side, side, 0, elementBytes, transpose, batches);
    const TransposeParams sizes{.rows = transpose.rows,
                                .columns = transpose.columns,
                                .dstPitch = transpose.dstPitch,
                                .srcPitch = transpose.srcPitch};

    return {.run = [=](const Copy::Args &args, Context context) {
        const bool aligned = nvidia::startPacks(args.dst, args.src);
        const TiledKernel &tiled = packs && aligned ? *packs : ragged;
        TransposeParams params = sizes;
        params.dst = args.dst;
        params.src = args.src;
        params.tilesDown = tiled.down;
        params.tilesAcross = tiled.across;

        tiled.kernel.launch(tiled.shape, context.stream, &params, batches.data());
    }};
}

PlanFor<Copy> copyOnNvidia(const nvidia::Device &device, const Copy &copy) {
    constexpr int64_t kLeastTransposedExtent = 12; // Below this, tiles are mostly empty.
    if (const auto transpose = Transpose::find(copy.loop, kLeastTransposedExtent)) {
        return planTranspose(device, copy.elementBytes, *transpose);
    }
    const elementwise::GpuMap map(device, "elementwise::Identity", {}, wordOfSize(copy.elementBytes), copy.loop);
    return {.run = [map](const Copy::Args &args, Context context) {
        const char noParameters = 0;
        map.launch({args.dst, {args.src}}, &noParameters, context.stream);
    }};
}

PlanFor<Fill> fillOnNvidia(const nvidia::Device &device, const Fill &fill) {
    const elementwise::GpuMap map(device, "elementwise::Constant", {}, wordOfSize(fill.elementBytes), fill.loop);
    const bool dense = fill.loop.rank() == 1 && fill.loop.dims()[0].strides[0] == 1;
    const size_t denseBytes = dense ? fill.loop.count() * fill.elementBytes : 0;
    return {.run = [map, denseBytes, gpu = device.context](const Fill::Args &args, Context context) {
        if (args.bits != 0 || denseBytes == 0) return map.launch({args.dst}, &args.bits, context.stream);
        cuda::check(cuda::ScopedContext(gpu)->memsetAsync(reinterpret_cast<cuda::Address>(args.dst), 0, denseBytes,
                                                          static_cast<cuda::Stream>(context.stream)),
                    "fill with zeros");
    }};
}

} // namespace
} // namespace infini::copy

BACKEND(copy, Copy, nvidia, copyOnNvidia)
BACKEND(copy, Fill, nvidia, fillOnNvidia)
