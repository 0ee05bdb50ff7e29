#pragma once

#include "infiniop/index/gather/cuda/maps.cuh"

namespace infini::gathering {

// Each thread fills one slot of a row of pixels, each of which is two elements.
template <class T>
__global__ __launch_bounds__(kThreads) void affineGrid(const __grid_constant__ GridParams params,
                                                       const __grid_constant__ RowParams row) {
    using Real = Wide<T>;
    const I64 thread = I64(blockIdx.x) * kThreads + threadIdx.x;
    const Division place = divide(thread, row.slotsPerRow);
    const Division image = divide(place.quotient, params.rowsPerImage);
    T *y = static_cast<T *>(params.grid) + place.quotient * row.width;
    const auto slot = Slot<T>::ofOutput(place.remainder, y, 1, row.width);
    awaitPreviousKernel();
    if (thread >= row.slots) return;

    // Of the slot's even elements, and of its odd ones.
    Real slopes[2];
    Real offsets[2];
#pragma unroll
    for (int i = 0; i < 2; ++i) {
        const T *theta = static_cast<const T *>(params.theta) + image.quotient * params.thetaStrides[0] +
                         ((slot.first + i) & 1) * params.thetaStrides[1];
        slopes[i] = widen(theta[0]);
        offsets[i] = fma(widen(theta[params.thetaStrides[2]]), params.height.centreOf<Real>(image.remainder),
                         widen(theta[2 * params.thetaStrides[2]]));
    }
    slot.store(Pack<T>::from([&](int i) {
                   return fma(slopes[i % 2], params.width.centreOf<Real>((slot.first + i) >> 1), offsets[i % 2]);
               }),
               y, 1);
}

} // namespace infini::gathering
