#include "common/cpu/element.h"
#include "infiniop/devices/cpu/conversion.h"
#include "infiniop/devices/cpu/copy_kernels.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/elementwise/blas1/cpu/kernels.h"
#include "infiniop/elementwise/blas1/givens-device.h"

namespace infini::blas1 {
namespace {

// A vector that is not dense goes through a tile.
Plan<Args> planCpuUpdate(const cpu::Device &device, const Update &update) {
    constexpr int64_t kTileBytes = 4096;
    const int64_t bytes = sizeOf(update.dtype);
    const CpuUpdate kernel = updateFor(device.isa, update);
    const cpu::CopyRun copyRun = cpu::copyKernelsFor(device.isa, sizeOf(update.dtype)).run;
    const bool tilesX = kernel.readsX && update.xStride != 1;
    const bool tilesY = update.yStride != 1;

    const auto updateRange = [=](Args args, int64_t begin, int64_t count) {
        alignas(cpu::kCacheLine) std::byte tiles[2][kTileBytes];
        void *x = kernel.readsX ? advance(args.x, begin * update.xStride * bytes) : nullptr;
        void *y = advance(args.y, begin * update.yStride * bytes);
        args.x = tilesX ? tiles[0] : x;
        args.y = tilesY ? tiles[1] : y;
        if (tilesX) copyRun(args.x, 1, x, update.xStride, count, false);
        if (tilesY) copyRun(args.y, 1, y, update.yStride, count, false);
        kernel.run(args, count);
        if (tilesX && kernel.writesX) copyRun(x, update.xStride, args.x, 1, count, false);
        if (tilesY) copyRun(y, update.yStride, args.y, 1, count, false);
    };
    const int64_t atOnce = tilesX || tilesY ? kTileBytes / bytes : update.count;
    return {.run = [=](const Args &args, Context /*context*/) {
        cpu::parallelFor({update.count, cpu::grainFor(3 * bytes)}, [&](int64_t begin, int64_t end, int /*thread*/) {
            for (; begin < end; begin += atOnce) updateRange(args, begin, std::min(atOnce, end - begin));
        });
    }};
}

template <class Rotation> Plan<Args> planConstructing(cpu::Isa isa, const Construction &construction) {
    const Dtype wide = computeTypeOf(construction.dtype);
    const cpu::ConvertKernel widen = cpu::findConversion(isa, construction.dtype, wide);
    const cpu::ConvertKernel toDouble = cpu::findConversion(isa, wide, kF64);
    const cpu::ConvertKernel round = cpu::findConversion(isa, kF64, construction.dtype);
    return {.run = [=, underflow = construction.underflow()](const Args &args, Context /*context*/) {
        double values[kMaxScalars] = {};
        for (int i = 0; i < Rotation::kRead; ++i) {
            alignas(double) std::byte widened[sizeof(double)];
            widen(widened, args.scalars[i], 1, false);
            toDouble(values + i, widened, 1, false);
        }
        const unsigned changed = Rotation()(values, underflow);
        for (int i = 0; i < kMaxScalars; ++i) {
            if ((changed >> i & 1U) != 0) round(args.scalars[i], values + i, 1, false);
        }
    }};
}

Plan<Args> planCpuConstruction(const cpu::Device &device, const Construction &construction) {
    return (construction.modified ? planConstructing<ModifiedGivens> : planConstructing<Givens>)(device.isa,
                                                                                                 construction);
}

} // namespace
} // namespace infini::blas1

BACKEND(blas1, Update, cpu, planCpuUpdate)
BACKEND(blas1, Construction, cpu, planCpuConstruction)
