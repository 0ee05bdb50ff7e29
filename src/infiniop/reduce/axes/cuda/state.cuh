// The formulas on the GPU, and how threads start, merge and deliver their states.
#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/math.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/reduce/axes/cuda/params.h"

namespace infini::reduction {

INFINI_INLINE int positionIn(float x) { return __float_as_int(x); }
INFINI_INLINE int positionIn(double x) { return __double2loint(x); }

template <class V> INFINI_INLINE V asPosition(I64 position) {
    if constexpr (sizeof(V) == 8) {
        return __hiloint2double(0, int(position));
    } else {
        return __int_as_float(int(position));
    }
}

template <class V> INFINI_INLINE V earlier(V a, V b) { return positionIn(a) < positionIn(b) ? a : b; }
template <class V> INFINI_INLINE bool samePosition(V a, V b) { return positionIn(a) == positionIn(b); }

#include "infiniop/reduce/axes/formulas-device.h"

// Bytes are reduced as words, which can be shuffled.
template <class T> using Lane = decltype(+widen(T{}));

template <class Combiner, class V> struct State { V words[Combiner::kWords]; };

// For __launch_bounds__, where 0 leaves the choice to the compiler. With the cheapest formulas it would aim for more
// blocks than the grid has, and save registers by waiting for each load before it starts the next.
constexpr int residentBlocks(bool isCheap, int blocks) { return isCheap ? blocks : 0; }

// A thread's place among the Teams.
struct Place {
    I64 team;
    bool exists;
    int column;
    I64 part;
    I64 first, step; // Its share of anything that the threads of its column divide between them.
    bool leads;      // Whether it has its column's state after mergeColumn().

    INFINI_INLINE explicit Place(const Teams &teams) {
        const Division block = divide(blockIdx.x, teams.blocksPerPart);
        const int splitShift = teams.teamShift - teams.columnShift;
        const int inColumn = (threadIdx.x >> teams.columnShift) & ((1 << splitShift) - 1);
        team = block.remainder * (kThreads >> teams.teamShift) + (threadIdx.x >> teams.teamShift);
        exists = team < teams.count;
        column = threadIdx.x & ((1 << teams.columnShift) - 1);
        part = block.quotient;
        first = (part << splitShift) + inColumn;
        step = teams.parts << splitShift;
        leads = exists && inColumn == 0;
    }
};

// An output's label, if its combiner needs it kNow. `row` is the output's first term in the first input.
template <class Combiner, Labelled kNow, class T>
INFINI_INLINE Label<Lane<T>> labelOf(const Params &params, bool exists, const T *row, I64 targetOffset) {
    Label<Lane<T>> label{};
    if constexpr (Combiner::kLabelled == kNow) {
        const Labels &labels = params.labels;
        if (const I64 position = exists ? labels.positionAt(params.args.target, targetOffset) : 0; position != 0) {
            const T *weight = static_cast<const T *>(params.args.weight);
            label.position = asPosition<Lane<T>>(position);
            label.score = widen(row[(position - 1) * labels.classStride]);
            label.weight = labels.weighted ? widen(weight[(position - 1) * labels.weightStride]) : 1;
        }
    }
    return label;
}

// Nothing hides the time that a label takes at the finish.
template <class Combiner> INFINI_INLINE void prefetchTarget(const Params &params, bool exists, I64 offset) {
    if (Combiner::kLabelled == Labelled::kAtFinish && exists)
        prefetchLineToL2(static_cast<const char *>(params.args.target) + offset * params.labels.type.bytes);
}

template <class Combiner, class T>
INFINI_INLINE State<Combiner, Lane<T>> startState(const Combiner &combiner, const Params &params, bool exists,
                                                  const T *row, I64 targetOffset) {
    State<Combiner, Lane<T>> state;
    combiner.start(state.words, labelOf<Combiner, Labelled::kAtStart>(params, exists, row, targetOffset));
    return state;
}

// Takes in value(0), value(1) and so on, one for each input.
template <int kInputs, class Term, class Combiner, class V, class Value>
INFINI_INLINE void addInputs(const Term &term, const Combiner &combiner, State<Combiner, V> &state, I64 position,
                             Value value) {
    const auto add = [&](auto... inputs) {
        addElement(term, combiner, state.words, V(asPosition<V>(position)), V(inputs)...);
    };
    if constexpr (kInputs == 1) add(value(0));
    if constexpr (kInputs == 2) add(value(0), value(1));
    if constexpr (kInputs == 3) add(value(0), value(1), value(2));
    if constexpr (kInputs == 4) add(value(0), value(1), value(2), value(3));
}

// Takes in the terms value(0) to value(kSeveral - 1).
template <int kSeveral, class Combiner, class V, class Value>
INFINI_INLINE void addSeveral(const Combiner &combiner, State<Combiner, V> &state, Value value) {
    V terms[kSeveral];
#pragma unroll
    for (int i = 0; i < kSeveral; ++i) terms[i] = value(i);
    combiner.addSeveral(state.words, terms);
}

// After so many rounds, with more to come.
INFINI_INLINE bool timeToSettle(int rounds) { return __popc(rounds) == 1; }

// Merges the states of each column within each warp. All of its lanes take part.
template <class Combiner, class V, int kCount>
INFINI_INLINE void mergeLanes(const Combiner &combiner, const Teams &teams, State<Combiner, V> (&states)[kCount]) {
#pragma unroll 1
    for (int distance = 1 << teams.columnShift; distance < min(1 << teams.teamShift, 32); distance *= 2) {
#pragma unroll
        for (int i = 0; i < kCount; ++i) {
            V other[Combiner::kWords];
#pragma unroll
            for (int w = 0; w < Combiner::kWords; ++w) other[w] = __shfl_xor_sync(~0U, states[i].words[w], distance);
            combiner.merge(states[i].words, other);
        }
    }
}

// Shared memory in which the warps of a team hand each other states.
template <class Combiner, class V, int kSlots> struct Exchange {
    V words[Combiner::kWords][kSlots];

    INFINI_INLINE void put(int slot, const State<Combiner, V> &state) {
#pragma unroll
        for (int w = 0; w < Combiner::kWords; ++w) words[w][slot] = state.words[w];
    }
    INFINI_INLINE State<Combiner, V> get(int slot) const {
        State<Combiner, V> state;
#pragma unroll
        for (int w = 0; w < Combiner::kWords; ++w) state.words[w] = words[w][slot];
        return state;
    }
    // Of the slots first, first + step and so on, before first + span.
    INFINI_INLINE State<Combiner, V> merged(const Combiner &combiner, int first, int step, int span) const {
        State<Combiner, V> state = get(first);
#pragma unroll 1
        for (int slot = first + step; slot < first + span; slot += step) combiner.merge(state.words, get(slot).words);
        return state;
    }
};

// The state of a whole column, in its first thread. All threads of the block take part.
template <class Combiner, class V>
INFINI_INLINE State<Combiner, V> mergeColumn(const Combiner &combiner, const Teams &teams, const Place &place,
                                             State<Combiner, V> own) {
    __shared__ Exchange<Combiner, V, kThreads> exchange;
    State<Combiner, V> state[] = {own};
    mergeLanes(combiner, teams, state);
    const int step = max(1 << teams.columnShift, 32);
    if (step >= 1 << teams.teamShift) return state[0];
    exchange.put(threadIdx.x, state[0]);
    __syncthreads();
    return place.leads ? exchange.merged(combiner, threadIdx.x, step, 1 << teams.teamShift) : own;
}

template <class Out, class V> INFINI_INLINE void storeResult(V result, void *output, I64 offset) {
    Out *to = static_cast<Out *>(output) + offset;
    if constexpr (kSame<Out, I32>) {
        *to = positionIn(result);
    } else {
        *to = narrow<Out>(result);
    }
}

template <class Out, class Combiner, class V>
INFINI_INLINE void finishAndStore(const Combiner &combiner, const Params &params, State<Combiner, V> state,
                                  const Label<V> &label, I64 offset, I64 secondOffset) {
    finishState(combiner, state.words, V(params.terms), label);
    storeResult<Out>(state.words[0], params.args.output, offset);
    if constexpr (Combiner::kResults == 2) {
        if (params.args.secondOutput != nullptr)
            storeResult<Out>(state.words[1], params.args.secondOutput, secondOffset);
    }
}

template <class Combiner, class V>
INFINI_INLINE State<Combiner, V> &partialAt(const Params &params, I64 part, I64 output) {
    return static_cast<State<Combiner, V> *>(params.partials)[part * params.outputs + output];
}

// Follows a kernel that had `parts` parts. Here a team is the whole block, with a column for each of its outputs, and
// no column has more threads than there are parts.
template <class Combiner, class T, class Out, int kKept>
__global__ __launch_bounds__(kThreads) void mergeParts(const __grid_constant__ Params params, const Combiner combiner,
                                                       const __grid_constant__ Nest<kKeptOperands, kKept> kept,
                                                       const I64 parts) {
    using V = Lane<T>;
    const Place place(params.teams);
    const I64 wanted = (place.team << params.teams.columnShift) + place.column;
    const I64 output = min(wanted, params.outputs - 1);
    const Offsets<kKeptOperands> at = kept.offsetsAt(output);
    awaitPreviousKernel();

    const bool delivers = place.leads && wanted == output;
    const auto label = labelOf<Combiner, Labelled::kAtFinish>(
        params, delivers, static_cast<const T *>(params.args.inputs[0]) + at.of[0], at.of[kTarget]);
    State<Combiner, V> state = partialAt<Combiner, V>(params, place.first, output);
#pragma unroll 4
    for (I64 part = place.first + place.step; part < parts; part += place.step) {
        const State<Combiner, V> other = partialAt<Combiner, V>(params, part, output);
        combiner.merge(state.words, other.words);
    }
    state = mergeColumn(combiner, params.teams, place, state);
    if (delivers) finishAndStore<Out>(combiner, params, state, label, at.of[kOutput], at.of[kSecondOutput]);
}

} // namespace infini::reduction
