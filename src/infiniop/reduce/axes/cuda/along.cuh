// For terms that lie next to each other: a team of one column walks along the rows of one output.
#pragma once

#include "infiniop/reduce/axes/cuda/state.cuh"

namespace infini::reduction {

enum class Access { kElements, kPacks, kShiftedPacks };

// Takes in the thread's share of the edge elements, or of the packs.
template <Access kAccess, int kInputs, class Term, class Combiner, class T, int kReduced>
INFINI_INLINE void addItems(const Term &term, const Combiner &combiner, State<Combiner, Lane<T>> &state,
                            const T *const (&origins)[kInputs], const Nest<kMaxInputs, kReduced> &rows, const Cut &cut,
                            const Place &place) {
    constexpr bool kPacked = kAccess != Access::kElements;
    constexpr int kSize = kPackSize<T>;
    constexpr int kInFlight = kInputs == 1 || !kPacked ? 4 : 2;
    const Items &items = kPacked ? cut.packs : cut.edges;
    const I64 count = place.exists ? items.count : 0;
    int rounds = 0;
#pragma unroll 1
    for (I64 first = place.first; first < count; first += kInFlight * place.step) {
        const T *from[kInFlight][kInputs];
        I64 columns[kInFlight];
#pragma unroll
        for (int u = 0; u < kInFlight; ++u) {
            Division item{0, first + u * place.step};
            Offsets<kMaxInputs> row{};
            if constexpr (kReduced > 0) {
                item = divide(item.remainder, items.perRow);
                row = rows.offsetsAt(item.quotient);
            }
            const int head = (-misalignmentOf(origins[0] + row.of[0]) & (kSize - 1)) + cut.margin;
            columns[u] = kPacked ? head + item.remainder * kSize
                                 : item.remainder + (item.remainder < head ? 0 : cut.packedElements);
#pragma unroll
            for (int k = 0; k < kInputs; ++k)
                from[u][k] = origins[k] + row.of[k] + columns[u] * (kPacked ? 1 : cut.strides[k]);
        }

        Pack<T> in[kInFlight][kInputs] = {};
#pragma unroll
        for (int u = 0; u < kInFlight; ++u) {
            if (first + u * place.step >= count) continue;
#pragma unroll
            for (int k = 0; k < kInputs; ++k) {
                if constexpr (kPacked) {
                    in[u][k] =
                        kAccess == Access::kShiftedPacks && k > 0 ? loadShifted(from[u][k]) : loadAligned(from[u][k]);
                } else {
                    in[u][k].put(0, *from[u][k]);
                }
            }
        }

        if (timeToSettle(rounds++)) combiner.settle(state.words);
#pragma unroll
        for (int u = 0; u < kInFlight; ++u) {
            constexpr int kTerms = kPacked ? kSize : 1;
            if (first + u * place.step >= count) continue;
            if constexpr (Combiner::kTakesSeveral) {
                addSeveral<kTerms>(combiner, state, [&](int i) { return in[u][0][i]; });
            } else {
#pragma unroll
                for (int i = 0; i < kTerms; ++i)
                    addInputs<kInputs>(term, combiner, state, columns[u] + i + 1, [&](int k) { return in[u][k][i]; });
            }
        }
    }
}

// kReduced is 0 if an output has a single row.
template <class Term, class Combiner, int kInputs, class T, class Out, int kKept, int kReduced>
__global__ __launch_bounds__(kThreads, residentBlocks(kInputs == 1, kResidentAlong)) void reduceAlong(
    const __grid_constant__ Params params, const Term term, const Combiner combiner,
    const __grid_constant__ Nest<kKeptOperands, kKept> kept, const __grid_constant__ Nest<kMaxInputs, kReduced> rows,
    const __grid_constant__ Cut cut) {
    const Place place(params.teams);
    const Offsets<kKeptOperands> at = kept.offsetsAt(place.exists ? place.team : 0);
    const T *origins[kInputs];
#pragma unroll
    for (int k = 0; k < kInputs; ++k) origins[k] = static_cast<const T *>(params.args.inputs[k]) + at.of[k];
    awaitPreviousKernel();

    prefetchTarget<Combiner>(params, place.leads, at.of[kTarget]);
    State<Combiner, Lane<T>> state = startState(combiner, params, place.exists, origins[0], at.of[kTarget]);
    if (kInputs == 1 || cut.margin == 0) {
        addItems<Access::kPacks>(term, combiner, state, origins, rows, cut, place);
    } else if constexpr (kInputs > 1) {
        addItems<Access::kShiftedPacks>(term, combiner, state, origins, rows, cut, place);
    }
    addItems<Access::kElements>(term, combiner, state, origins, rows, cut, place);
    const auto label = labelOf<Combiner, Labelled::kAtFinish>(params, place.leads && params.partials == nullptr,
                                                              origins[0], at.of[kTarget]);
    state = mergeColumn(combiner, params.teams, place, state);

    if (!place.leads) return;
    if (params.partials != nullptr) {
        partialAt<Combiner, Lane<T>>(params, place.part, place.team) = state;
    } else {
        finishAndStore<Out>(combiner, params, state, label, at.of[kOutput], at.of[kSecondOutput]);
    }
}

} // namespace infini::reduction
