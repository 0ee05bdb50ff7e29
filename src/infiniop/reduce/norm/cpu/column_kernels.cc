#include "infiniop/reduce/norm/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/reduce/norm/cpu/column_kernels.cc"
#include <hwy/foreach_target.h>

#include "infiniop/reduce/norm/cpu/formulas-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using namespace norm;

// Each lane follows one column, so nothing is reduced across lanes.
template <class Formula, class V> struct ColumnState {
    V pivot;
    V sums[Formula::kSums];
    V stretch[Formula::kSums]; // The latest elements' share of the sums, kept apart to limit rounding.
    Factors<V> factors;
};

template <class Formula, class T>
HWY_FLATTEN void normalizeColumns(void *output, const void *input, int64_t columns, const Loop::Dim &row,
                                  float epsilon) {
    using V = VecFor<T>;
    using State = ColumnState<Formula, V>;
    constexpr int64_t kStretch = 64;
    const Formula formula{epsilon};
    const V count(row.extent);
    State allStates[kColumnsPerTile / V::kLanes];
    const std::span states(allStates, 2 * ceilDiv(columns, Block<V>::kSize));
    for (State &state : states) state = {firstPivot<Formula, V>()};

    // Calls step(state, x) for each vector of the rows [begin, end), and then consume(position, results, row).
    const auto sweep = [&](int64_t begin, int64_t end, const auto &step, const auto &consume) HWY_ATTR {
        for (int64_t r = begin; r < end; ++r) {
            State *state = allStates;
            forEachBlock<V>(0, columns, columns, [&](const auto &position) HWY_ATTR {
                const Block<V> x = position.load(static_cast<const T *>(input) + r * row.strides[kX]);
                consume(position, Block<V>{step(state[0], x.first), step(state[1], x.second)}, r);
                state += 2;
            });
        }
    };
    const auto discard = [](const auto &...) {};

    const auto combine = [](State &state, V x) HWY_ATTR { return state.pivot = combinePivot<Formula>(state.pivot, x); };
    sweep(0, row.extent, combine, discard);
    const auto add = [&](State &state, V x) HWY_ATTR {
        formula.add(state.stretch, formula.term(x - state.pivot));
        return x;
    };
    for (int64_t begin = 0; begin < row.extent; begin += kStretch) {
        sweep(begin, std::min(begin + kStretch, row.extent), add, discard);
        for (State &state : states) {
            for (int i = 0; i < Formula::kSums; ++i) {
                state.sums[i] = state.sums[i] + state.stretch[i];
                state.stretch[i] = V(0);
            }
        }
    }
    for (State &state : states) state.factors = formula.finish(state.sums, count, V(1));
    const auto normalize = [&](const State &state, V x)
                               HWY_ATTR { return formula.normalize(formula.term(x - state.pivot), state.factors); };
    sweep(0, row.extent, normalize, [&](const auto &position, Block<V> y, int64_t r) HWY_ATTR {
        position.store(y, static_cast<T *>(output) + r * row.strides[kY]);
    });
}

ColumnKernel columnKernel(Kind kind, Dtype dtype) {
    return withFloat(dtype, [&]<class T>() -> ColumnKernel {
        return kind == Kind::kSoftmax ? &normalizeColumns<Softmax, T> : &normalizeColumns<LogSoftmax, T>;
    });
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

norm::ColumnKernel norm::columnKernelFor(cpu::Isa isa, Kind kind, Dtype dtype) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, columnKernel)(kind, dtype);
}

} // namespace infini
#endif
