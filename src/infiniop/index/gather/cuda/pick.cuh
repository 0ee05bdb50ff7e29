#pragma once

#include "infiniop/index/gather/cuda/maps.cuh"

namespace infini::gathering {

// Each thread fills one slot of a row, in each of its planes. The row runs along the first axis.
template <class Word, int kAxes, int kCapacity>
__global__
__launch_bounds__(kThreads) void pick(const __grid_constant__ MapParams params, const __grid_constant__ RowParams row,
                                      const U64 bits,
                                      const __grid_constant__ Nest<Point<kAxes>::kOperands, kCapacity> rows) {
    constexpr int kSize = kPackSize<Word>;
    const I64 thread = I64(blockIdx.x) * kThreads + threadIdx.x;
    const Division place = divide(thread, row.slotsPerRow);
    const Point<kAxes> point{rows.offsetsAt(place.quotient)};
    Word *y = static_cast<Word *>(params.y) + point.y();
    const Word *x = static_cast<const Word *>(params.x) + point.x();
    bool inside = true;
#pragma unroll
    for (int k = 1; k < kAxes; ++k) {
        const Source source = sourceOf(params.axes[k], point.position(k), DivideBy{params.denominators[k]});
        x += source.offset;
        inside = inside && source.inside;
    }
    const auto slot = Slot<Word>::ofOutput(place.remainder, y, row.yStride, row.width);
    const Axis &axis = params.axes[0];
    const I64 position = point.position(0) + slot.first * row.step;
    const I64 first = position + axis.shift;
    awaitPreviousKernel();
    if (thread >= row.slots) return;

    Pack<Word> packs[kPlanesOfPacks];
    if (inside && axis.slides() && row.step == 1 && axis.stride == 1 && Slot<Word>(first, axis.extent).interior) {
#pragma unroll
        for (int p = 0; p < kPlanesOfPacks; ++p) packs[p] = loadShifted(x + point.xJumpTo(p, params.planes) + first);
    } else {
        Source sources[kSize];
#pragma unroll
        for (int i = 0; i < kSize; ++i) {
            sources[i] = sourceOf(axis, position + i * row.step, DivideBy{params.denominators[0]});
            sources[i].inside = sources[i].inside && inside && i >= slot.begin && i < slot.end;
        }
#pragma unroll
        for (int p = 0; p < kPlanesOfPacks; ++p) {
            const Word *plane = x + point.xJumpTo(p, params.planes);
            packs[p] =
                Pack<Word>::from([&](int i) { return sources[i].inside ? plane[sources[i].offset] : Word(bits); });
        }
    }
#pragma unroll
    for (int p = 0; p < kPlanesOfPacks; ++p) {
        if (point.hasPlane(p, params.planes)) slot.store(packs[p], y + p * params.planes.yJump, row.yStride);
    }
}

} // namespace infini::gathering
