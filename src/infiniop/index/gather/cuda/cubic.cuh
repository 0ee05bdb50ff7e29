#pragma once

#include "infiniop/index/gather/cuda/maps.cuh"

namespace infini::gathering {

// A thread computes one point of y in each of its planes. The position of its one axis is the column of the tables.
template <class Out, class T, int kCapacity>
__global__ __launch_bounds__(kThreads) void cubic(const __grid_constant__ CubicParams params,
                                                  const __grid_constant__ Nest<Point<1>::kOperands, kCapacity> points) {
    using Real = Wide<T>;
    const I64 index = I64(blockIdx.x) * kThreads + threadIdx.x;
    const Point<1> point{points.offsetsAt(index)};
    awaitPreviousKernel();
    if (index >= params.points) return;

    Real totals[kPlanesOfElements];
#pragma unroll
    for (int tap = 0; tap < kCubicTaps; ++tap) {
        const I64 entry = tap * params.outputs + point.position(0);
        const Real weight = static_cast<const Real *>(params.args.weights)[entry];
        const T *x = static_cast<const T *>(params.args.x) + point.x() +
                     static_cast<const I64 *>(params.args.sources)[entry] * params.stride;
#pragma unroll
        for (int p = 0; p < kPlanesOfElements; ++p) {
            const Real value = widen(x[point.xJumpTo(p, params.planes)]);
            totals[p] = tap == 0 ? value * weight : fma(value, weight, totals[p]);
        }
    }
    Out *y = static_cast<Out *>(params.args.y) + point.y();
#pragma unroll
    for (int p = 0; p < kPlanesOfElements; ++p) {
        if (point.hasPlane(p, params.planes)) y[p * params.planes.yJump] = narrow<Out>(totals[p]);
    }
}

} // namespace infini::gathering
