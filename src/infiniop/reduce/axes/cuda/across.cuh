// For outputs whose terms lie next to those of their neighbours: each thread keeps a pack's worth of states.
#pragma once

#include "infiniop/reduce/axes/cuda/state.cuh"

namespace infini::reduction {

// If kPacked, a thread's outputs are neighbours, and their terms are an aligned pack of every input. Otherwise they are
// a team's width apart, so that neighbouring threads still read neighbouring elements, whatever the alignment.
template <class Term, class Combiner, int kInputs, class T, class Out, int kKept, int kReduced, bool kPacked>
__global__
__launch_bounds__(kThreads, residentBlocks(Combiner::kWords == 1 && kPacked, kResidentAcross)) void reduceAcross(
    const __grid_constant__ Params params, const Term term, const Combiner combiner,
    const __grid_constant__ Nest<kKeptOperands, kKept> kept, const __grid_constant__ Nest<kMaxInputs, kReduced> terms,
    const __grid_constant__ Columns columns) {
    using V = Lane<T>;
    constexpr int kSize = kPackSize<T>;
    // Large states leave room for few threads, each of which then needs more loads in flight.
    constexpr int kPacksInFlight = Combiner::kWords * kSize > 20 ? 8 : 4;
    constexpr int kInFlight = kInputs > 1 ? 1 : (kPacked ? kPacksInFlight : (kSize < 16 ? 4 : 2));
    const Place place(params.teams);
    const Division team = divide(place.team, columns.teamsPerRow);
    const int spacingShift = kPacked ? 0 : params.teams.columnShift;
    // Columns count from the team's first output.
    const I64 left = team.remainder * kSize << params.teams.columnShift;
    const int width = place.exists ? int(min(columns.width - left, I64(kSize << params.teams.columnShift))) : 0;
    const int column = place.column * (kPacked ? kSize : 1);
    const int owned = min((max(width - column, 0) + (1 << spacingShift) - 1) >> spacingShift, kSize);
    const I64 firstOutput = place.exists ? team.quotient * columns.width + left : 0;
    const Offsets<kKeptOperands> at = kept.offsetsAt(firstOutput);
    const auto offset = [&](int operand, int c) { return at.of[operand] + c * columns.strides[operand]; };
    const auto input = [&](int k, int c) { return static_cast<const T *>(params.args.inputs[k]) + offset(k, c); };
    const auto columnOf = [&](int i) { return column + (i << spacingShift); };
    // Then single elements need no arithmetic for their addresses.
    const bool isWholeWarp = columns.areDense && spacingShift == 5 && owned == kSize;
    awaitPreviousKernel();

    State<Combiner, V> states[kSize];
#pragma unroll
    for (int i = 0; i < kSize; ++i)
        states[i] = startState(combiner, params, i < owned, input(0, columnOf(i)), offset(kTarget, columnOf(i)));
    prefetchTarget<Combiner>(params, place.leads && owned > 0, offset(kTarget, column));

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
                    const T *source = input(k, column) + from[u].of[k];
                    if (kPacked && present) packs[u][k] = loadAligned(source);
#pragma unroll
                    for (int i = 0; i < kSize; ++i) {
                        if (!kPacked && present && (atFixedOffsets || i < owned)) singles[u][k][i] = *source;
                        source += atFixedOffsets ? 32 : columns.strides[k] << spacingShift;
                    }
                }
            }
        };
        (!kPacked && isWholeWarp) ? load(true) : load(false);

        if (timeToSettle(rounds++)) {
#pragma unroll
            for (int i = 0; i < kSize; ++i) combiner.settle(states[i].words);
        }
        const auto value = [&](int u, int k, int i) { return kPacked ? packs[u][k][i] : widen(singles[u][k][i]); };
        const bool takesAll = Combiner::kTakesSeveral && first + (kInFlight - 1) * place.step < count;
        if constexpr (Combiner::kTakesSeveral) {
#pragma unroll
            for (int i = 0; i < kSize; ++i) {
                if (takesAll) addSeveral<kInFlight>(combiner, states[i], [&](int u) { return value(u, 0, i); });
            }
        }
#pragma unroll
        for (int u = 0; u < kInFlight - (Combiner::kTakesSeveral ? 1 : 0); ++u) {
            const I64 index = first + u * place.step;
            if (takesAll || index >= count) continue;
#pragma unroll
            for (int i = 0; i < kSize; ++i)
                addInputs<kInputs>(term, combiner, states[i], index + 1, [&](int k) { return value(u, k, i); });
        }
    }
    mergeLanes(combiner, params.teams, states);

    const int teamSize = 1 << params.teams.teamShift;
    if constexpr (kPacked && kSame<Out, T> && Combiner::kResults == 1 && Combiner::kLabelled != Labelled::kAtFinish) {
        Out *output = static_cast<Out *>(params.args.output);
        if (params.partials == nullptr && teamSize <= 32 && columns.outputsArePacks && misalignmentOf(output) == 0) {
#pragma unroll
            for (int i = 0; i < kSize; ++i) combiner.finish(states[i].words, V(params.terms));
            const auto results = Pack<Out>::from([&](int i) { return states[i].words[0]; });
            if (place.leads && owned > 0) storeAligned(results, output + offset(kOutput, column));
            return;
        }
    }

    // From here on a thread has one output at a time, so that all have something to merge.
    __shared__ Exchange<Combiner, V, kThreads * kSize> exchange;
#pragma unroll
    for (int i = 0; i < kSize; ++i) exchange.put((threadIdx.x - place.column) * kSize + columnOf(i), states[i]);
    __syncthreads();
#pragma unroll 1
    for (int c = threadIdx.x & (teamSize - 1); c < width; c += teamSize) {
        const auto label =
            labelOf<Combiner, Labelled::kAtFinish>(params, params.partials == nullptr, input(0, c), offset(kTarget, c));
        State<Combiner, V> state =
            exchange.merged(combiner, (threadIdx.x & -teamSize) * kSize + c, 32 * kSize, teamSize * kSize);
        if (Combiner::kLabelled == Labelled::kNever && place.part == 0 && left + c < columns.longer) {
            const Offsets<kMaxInputs> last = terms.offsetsAt(params.terms);
            addInputs<kInputs>(term, combiner, state, 0, [&](int k) { return widen(input(k, c)[last.of[k]]); });
        }
        if (params.partials != nullptr) {
            partialAt<Combiner, V>(params, place.part, firstOutput + c) = state;
        } else {
            finishAndStore<Out>(combiner, params, state, label, offset(kOutput, c), offset(kSecondOutput, c));
        }
    }
}

} // namespace infini::reduction
