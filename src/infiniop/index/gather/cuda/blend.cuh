#pragma once

#include "infiniop/devices/nvidia/cuda/math.cuh"
#include "infiniop/index/gather/cuda/maps.cuh"

namespace infini::gathering {

#include "infiniop/index/gather/formulas-device.h"

// The lanes of a group share the taps of a window along one line of each plane, an element at a time.
template <class Reduction, class T, class Real, int kPlanes>
INFINI_INLINE void reduceElements(Real (&totals)[kPlanes], const T *const (&planes)[kPlanes], I64 line, I64 stride,
                                  const Window<Real> &window, Real weight, int lane, int lanes) {
#pragma unroll 2
    for (int tap = lane; tap < window.count; tap += lanes) {
        const I64 at = line + tap * stride;
        const Real tapWeight = weight * window.weightOf(tap);
#pragma unroll
        for (int p = 0; p < kPlanes; ++p) totals[p] = Reduction::add(totals[p], widen(planes[p][at]), tapWeight);
    }
}

// The same a pack at a time, for a dense window whose weights are 1.
template <class Reduction, class T, class Real, int kPlanes>
INFINI_INLINE void reducePacks(Real (&totals)[kPlanes], const T *const (&planes)[kPlanes], I64 line, int count,
                               int lane, int lanes) {
    constexpr int kSize = kPackSize<T>;
#pragma unroll 1
    for (int first = lane * kSize - misalignmentOf(planes[0] + line); first < count; first += lanes * kSize) {
        const Slot<T> slot(first, count);
        Pack<T> packs[kPlanes];
#pragma unroll
        for (int p = 0; p < kPlanes; ++p) packs[p] = slot.load(planes[p] + line, 1);
#pragma unroll
        for (int i = 0; i < kSize; ++i) {
            if (i < slot.begin || i >= slot.end) continue;
#pragma unroll
            for (int p = 0; p < kPlanes; ++p) totals[p] = Reduction::add(totals[p], packs[p][i], Real(1));
        }
    }
}

// A group of 2^laneBits lanes, at most a warp, computes one point of y in each of its planes. Runs of 2^tapBits of
// them share a line of the window.
template <class Reduction, class Out, class T, bool kPacks, bool kSharesLines, int kAxes, int kCapacity>
__global__
__launch_bounds__(kThreads) void blend(const __grid_constant__ MapParams params, const I64 count, const int laneBits,
                                       const int tapBits,
                                       const __grid_constant__ Nest<Point<kAxes>::kOperands, kCapacity> points) {
    using Real = Wide<T>;
    constexpr int kPlanes = kPacks ? kPlanesOfPacks : kPlanesOfElements;
    const int lanes = 1 << laneBits;
    const int lane = threadIdx.x & (lanes - 1);
    const int tapLanes = kSharesLines ? 1 << tapBits : lanes, tapLane = kSharesLines ? lane & (tapLanes - 1) : lane;
    const I64 index = (I64(blockIdx.x) * kThreads + threadIdx.x) >> laneBits;
    // Groups beyond the last point repeat it, because their warp's shuffles need them.
    const Point<kAxes> point{points.offsetsAt(min(index, count - 1))};

    Window<Real> windows[3];
    I64 start = point.x();
    Real divisor = 1;
#pragma unroll
    for (int k = 0; k < kAxes; ++k) {
        windows[k] = windowOf<Real>(params.axes[k], point.position(k), DivideBy{params.denominators[k]});
        start += windows[k].first * params.axes[k].stride;
        divisor *= windows[k].divisor;
    }
    const T *planes[kPlanes];
    Real totals[kPlanes];
#pragma unroll
    for (int p = 0; p < kPlanes; ++p) {
        planes[p] = static_cast<const T *>(params.x) + start + point.xJumpTo(p, params.planes);
        totals[p] = Reduction::template neutral<Real>();
    }
    awaitPreviousKernel();

#pragma unroll 1
    for (int i = 0; i < windows[2].count; ++i) {
#pragma unroll 1
        for (int j = kSharesLines ? lane >> tapBits : 0; j < windows[1].count;
             j += kSharesLines ? lanes >> tapBits : 1) {
            const I64 line = i * params.axes[2].stride + j * params.axes[1].stride;
            if constexpr (kPacks) {
                reducePacks<Reduction>(totals, planes, line, windows[0].count, tapLane, tapLanes);
            } else {
                reduceElements<Reduction>(totals, planes, line, params.axes[0].stride, windows[0],
                                          windows[2].weightOf(i) * windows[1].weightOf(j), tapLane, tapLanes);
            }
        }
    }
#pragma unroll 1
    for (int distance = lanes / 2; distance > 0; distance /= 2) {
#pragma unroll
        for (int p = 0; p < kPlanes; ++p)
            totals[p] = Reduction::add(totals[p], __shfl_xor_sync(~0U, totals[p], distance), Real(1));
    }

    if (lane != 0 || index >= count) return;
    Out *y = static_cast<Out *>(params.y) + point.y();
    const Real scale = kSame<Reduction, WeightedSum> ? 1 / divisor : 1;
#pragma unroll
    for (int p = 0; p < kPlanes; ++p) {
        if (point.hasPlane(p, params.planes)) y[p * params.planes.yJump] = narrow<Out>(totals[p] * scale);
    }
}

} // namespace infini::gathering
