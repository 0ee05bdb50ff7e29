// For outputs whose terms lie next to those of their neighbours: each thread keeps a pack's worth of states.
#pragma once

#include "infiniop/fold/cuda/state.cuh"

namespace infini::fold {

// If kPacked, a thread's outputs are neighbours, and their terms are an aligned pack of every input. Otherwise they are
// a team's width apart, so that neighbouring threads still read neighbouring elements, whatever the alignment.
template <class Term, class Combiner, int kInputs, class T, class Out, int kKept, int kReduced, bool kPacked>
__global__ __launch_bounds__(kThreads) void foldAcross(const __grid_constant__ Params params, const Term term,
                                                       const Combiner combiner,
                                                       const __grid_constant__ Nest<kKeptOperands, kKept> kept,
                                                       const __grid_constant__ Nest<kMaxInputs, kReduced> terms,
                                                       const __grid_constant__ Columns columns) {
    using V = Lane<T>;
    constexpr int kSize = kPackSize<T>;
    // Large states leave room for few threads, each of which then needs more loads in flight.
    constexpr int kPacksInFlight = Combiner::kWords * kSize > 20 ? 8 : 4;
    constexpr int kInFlight = kInputs > 1 ? 1 : (kPacked ? kPacksInFlight : (kSize < 16 ? 4 : 2));
    const Place place(params.teams);
    const Division team = divide(place.team, columns.teamsPerRow);
    const int spacingShift = kPacked ? 0 : params.teams.columnShift;
    const I64 column = (team.remainder * kSize << params.teams.columnShift) + place.column * (kPacked ? kSize : 1);
    const I64 left = place.exists ? max(columns.width - column, I64(0)) : 0;
    const int owned = int(min((left + (1 << spacingShift) - 1) >> spacingShift, I64(kSize)));
    const I64 output = owned > 0 ? team.quotient * columns.width + column : 0;
    const Offsets<kKeptOperands> at = kept.offsetsAt(output);
    // Of the thread's i-th output.
    const auto offset = [&](int operand, int i) {
        return at.of[operand] + i * (columns.strides[operand] << spacingShift);
    };
    const auto input = [&](int k, int i) { return static_cast<const T *>(params.args.inputs[k]) + offset(k, i); };
    // Then single elements need no arithmetic for their addresses.
    const bool isWholeWarp = columns.areDense && spacingShift == 5 && owned == kSize;
    awaitPreviousKernel();

    State<Combiner, V> states[kSize];
#pragma unroll
    for (int i = 0; i < kSize; ++i)
        states[i] = startState(combiner, params, i < owned, input(0, i), offset(kTarget, i));

    const I64 count = owned > 0 ? params.terms : 0;
    int rounds = 0;
#pragma unroll 1
    for (I64 first = place.first; first < count; first += kInFlight * place.step) {
        Offsets<kMaxInputs> from[kInFlight];
#pragma unroll
        for (int u = 0; u < kInFlight; ++u) from[u] = terms.offsetsAt(first + u * place.step);

        Pack<T> packs[kInFlight][kInputs] = {};
        T singles[kInFlight][kInputs][kSize] = {};
        const auto load = [&](bool atFixedOffsets) {
#pragma unroll
            for (int u = 0; u < kInFlight; ++u) {
                const bool present = first + u * place.step < count;
#pragma unroll
                for (int k = 0; k < kInputs; ++k) {
                    const T *source = input(k, 0) + from[u].of[k];
                    if (kPacked && present) packs[u][k] = loadAligned(source);
#pragma unroll
                    for (int i = 0; i < kSize; ++i) {
                        if (!kPacked && present && (atFixedOffsets || i < owned)) singles[u][k][i] = *source;
                        source += atFixedOffsets ? 32 : columns.strides[k] << spacingShift;
                    }
                }
            }
        };
        !kPacked &&isWholeWarp ? load(true) : load(false);

#pragma unroll
        for (int u = 0; u < kInFlight; ++u) {
            const I64 index = first + u * place.step;
            if (index >= count) continue;
#pragma unroll
            for (int i = 0; i < kSize; ++i)
                addInputs<kInputs>(term, combiner, states[i], index + 1, u > 0,
                                   [&](int k) { return kPacked ? packs[u][k][i] : widen(singles[u][k][i]); });
        }
        if (!timeToSettle(++rounds)) continue;
#pragma unroll
        for (int i = 0; i < kSize; ++i) combiner.settle(states[i].words);
    }
    mergeColumns(combiner, params.teams, states);

    if (!place.leads || owned == 0) return;
    if constexpr (kPacked && kSame<Out, T> && Combiner::kResults == 1) {
        Out *to = static_cast<Out *>(params.args.output) + offset(kOutput, 0);
        if (params.teams.parts == 1 && columns.strides[kOutput] == 1 && misalignmentOf(to) == 0) {
#pragma unroll
            for (int i = 0; i < kSize; ++i) combiner.finish(states[i].words, V(params.terms));
            return storeAligned(Pack<Out>::from([&](int i) { return states[i].words[0]; }), to);
        }
    }
#pragma unroll
    for (int i = 0; i < kSize; ++i) {
        if (i >= owned) continue;
        if (params.teams.parts > 1) {
            partialAt<Combiner, V>(params, place.part, output + (i << spacingShift)) = states[i];
        } else {
            finishAndStore<Out>(combiner, params, states[i], offset(kOutput, i), offset(kSecondOutput, i));
        }
    }
}

} // namespace infini::fold
