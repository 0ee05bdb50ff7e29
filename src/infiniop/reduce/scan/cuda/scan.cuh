#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/math.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/reduce/scan/cuda/params.h"

namespace infini::scan {

#include "infiniop/reduce/scan/formulas-device.h"

// The state of another lane in this group of `lanes`.
template <template <class> class Running, class V>
INFINI_INLINE Running<V> ofLane(Running<V> state, int lane, int lanes) {
    V parts[sizeof(state) / sizeof(V)];
    memcpy(parts, &state, sizeof(state));
#pragma unroll
    for (V &part : parts) part = __shfl_sync(~0U, part, lane, lanes);
    memcpy(&state, parts, sizeof(state));
    return state;
}

// A group of lanes walks one span, a slot for each lane at a time. What lies beyond a line reads as zero; it follows
// every real element, so it spoils only the total of the last span, which nothing uses.
template <template <class> class Running, class T, int kCapacity>
__global__ __launch_bounds__(kThreads) void scanSpans(const __grid_constant__ Params params,
                                                      const __grid_constant__ Nest<2, kCapacity> lines) {
    using V = Wide<T>;
    using State = Running<V>;
    constexpr int kSize = kPackSize<T>;
    const Axis &axis = params.axis;
    const Pass &pass = params.pass;
    const int lanes = params.lanes;
    const int lane = threadIdx.x & (lanes - 1);
    const I64 group = (I64(blockIdx.x) * kThreads + threadIdx.x) >> (__ffs(lanes) - 1);
    const Division place = divide(group, params.lines);
    const bool isReal = place.quotient < params.spans.count;
    const Offsets<2> line = lines.offsetsAt(place.remainder);
    const T *x = static_cast<const T *>(pass.x) + line.of[1];
    // All groups take the same number of steps, so that they can shuffle together.
    const I64 steps = min(params.spans.size, axis.length);
    const auto slotAt = [&](I64 step) {
        const I64 at = params.spans.begin(place.quotient) + step + lane * kSize;
        const bool inside = at < axis.length && step < steps;
        return Slot<T>(inside ? (axis.reverse ? axis.length - at - kSize : at) : 0, inside ? axis.length : 0);
    };
    awaitPreviousKernel();

    State carry = State::empty();
    if (pass.carries != nullptr && isReal) carry = State::of(static_cast<const V *>(pass.carries)[group]);
    Pack<T> next = slotAt(0).load(x, axis.xStride);
    for (I64 step = 0; step < steps; step += lanes * kSize) {
        V values[kSize];
#pragma unroll
        for (int i = 0; i < kSize; ++i) values[i] = axis.reverse ? next[kSize - 1 - i] : next[i];
        next = slotAt(step + lanes * kSize).load(x, axis.xStride);

        State running = carry;
        if (lanes > 1 || pass.y == nullptr) {
            State upToHere = State::of(values[0]);
#pragma unroll
            for (int i = 1; i < kSize; ++i) upToHere = upToHere.then(State::of(values[i]));
            for (int distance = 1; distance < lanes; distance *= 2) {
                const State earlier = ofLane(upToHere, max(lane - distance, 0), lanes);
                if (lane >= distance) upToHere = earlier.then(upToHere);
            }
            const State earlier = ofLane(upToHere, max(lane - 1, 0), lanes);
            if (lane > 0) running = carry.then(earlier);
            carry = carry.then(ofLane(upToHere, lanes - 1, lanes));
        }
        if (pass.y == nullptr) continue;

#pragma unroll
        for (int i = 0; i < kSize; ++i) {
            const State before = running;
            running = running.then(State::of(values[i]));
            values[i] = (axis.exclusive ? State(before) : State(running)).value();
        }
        if (lanes == 1) carry = running;
        slotAt(step).store(Pack<T>::from([&](int i) { return axis.reverse ? V(values[kSize - 1 - i]) : V(values[i]); }),
                           static_cast<T *>(pass.y) + line.of[0], axis.yStride);
    }
    if (pass.y == nullptr && isReal && lane == 0) static_cast<V *>(pass.totals)[group] = carry.value();
}

} // namespace infini::scan
