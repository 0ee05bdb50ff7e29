#include "infiniop/reduce/scan/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/reduce/scan/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "common/cpu/span-inl.h"
#include "infiniop/devices/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using scan::kLanes;
using scan::States;

#include "infiniop/reduce/scan/formulas-device.h"

template <template <class> class Running, class T> struct Scanner {
    using V = Vec<Wide<T>>; // At full precision, since a fast exponential's error would build up.
    using State = Running<V>;
    static_assert(sizeof(State) * kLanes / V::kLanes <= sizeof(States));

    static State *at(States &states, int64_t lane) { return reinterpret_cast<State *>(&states) + lane / V::kLanes; }

    static void start(States &states, const void *carries, int64_t lanes) {
        Wide<T> values[kLanes] = {};
        if (carries != nullptr) std::memcpy(values, carries, lanes * sizeof(Wide<T>));
        for (int64_t lane = 0; lane < kLanes; lane += V::kLanes)
            *at(states, lane) = carries != nullptr ? State::of(loadVec<V>(values + lane)) : State::empty();
    }

    static void absorb(States &states, const void *tile, int64_t steps, int64_t lanes) {
        for (const T *step = static_cast<const T *>(tile); steps-- > 0; step += kLanes) {
            for (int64_t lane = 0; lane < lanes; lane += V::kLanes)
                *at(states, lane) = at(states, lane)->then(State::of(loadVec<V>(step + lane)));
        }
    }

    static HWY_FLATTEN void replace(States &states, void *tile, int64_t steps, int64_t lanes, bool exclusive) {
        for (T *step = static_cast<T *>(tile); steps-- > 0; step += kLanes) {
            const auto resultAt = [&](int64_t lane) HWY_ATTR {
                const State before = *at(states, lane);
                const State after = *at(states, lane) = before.then(State::of(loadVec<V>(step + lane)));
                return exclusive ? before.value() : after.value();
            };
            for (int64_t lane = 0; lane < lanes; lane += Block<V>::kSize)
                storePair(resultAt(lane), resultAt(lane + V::kLanes), step + lane);
        }
    }

    static void finish(const States &states, void *totals, int64_t lanes) {
        Wide<T> values[kLanes];
        for (int64_t lane = 0; lane < lanes; lane += V::kLanes)
            storeVec(reinterpret_cast<const State *>(&states)[lane / V::kLanes].value(), values + lane);
        std::memcpy(totals, values, lanes * sizeof(Wide<T>));
    }

    static scan::CpuKernels kernels() { return {&start, &absorb, &replace, &finish}; }
};

scan::CpuKernels scanKernels(scan::Formula formula, Dtype dtype) {
    return withFloat(dtype, [&]<class T>() {
        if (formula == scan::Formula::kSum) return Scanner<RunningSum, T>::kernels();
        return formula == scan::Formula::kProduct ? Scanner<RunningProduct, T>::kernels()
                                                  : Scanner<RunningLogSumExp, T>::kernels();
    });
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

scan::CpuKernels scan::kernelsFor(cpu::Isa isa, Formula formula, Dtype dtype) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, scanKernels)(formula, dtype);
}

} // namespace infini
#endif
