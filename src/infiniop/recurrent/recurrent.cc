#include "infiniop/recurrent/recurrent.h"

#include <cmath>

namespace infini::recurrent {
namespace {

// Any number of slots from `least` on.
void requireSlots(Named state, int64_t least, DimsView ofSlot, Named tokens) {
    const int rank = static_cast<int>(ofSlot.size()) + 1;
    requireRank(state, rank, rank);
    Dims shape{std::max(state.tensor->shape[0], least)};
    shape.insert(shape.end(), ofSlot.begin(), ofSlot.end());
    requireShape(state, shape, tokens);
}

} // namespace

Requests requestsOf(const Device &device, const Slots &slots, DimsView ofSlot) {
    const auto &[tokens, state, final, cu_seqlens, initial_state_indices, final_state_indices, takesF32] = slots;
    REQUIRE(final.tensor == nullptr || final_state_indices == nullptr, kBadParam,
            "{} and final_state_indices are both given; need one", final.name);
    REQUIRE(final.tensor != nullptr || final_state_indices != nullptr, kNullPointer,
            "{} and final_state_indices are both NULL; need one", final.name);
    const auto typeOf = [](Named list, int mostRank = 1) {
        requireDtype(list, kIndexTypes);
        requireRank(list, 1, mostRank);
        requireDense({list});
        return list.tensor != nullptr ? indexTypeOf(list.tensor->dtype) : IndexType{};
    };
    Requests requests{.count = tokens.tensor->shape[0],
                      .tokens = widthOf(tokens, 1, 1 << 30),
                      .starts = typeOf(NAMED(cu_seqlens)),
                      .reads = typeOf(NAMED(initial_state_indices)),
                      .writes = typeOf(NAMED(final_state_indices), 2),
                      .keepsEveryState = final_state_indices != nullptr && final_state_indices->rank() == 2};
    if (cu_seqlens != nullptr) {
        REQUIRE(requests.count == 1 && cu_seqlens->shape[0] > 1, kBadShape,
                "{} is {} and cu_seqlens is {}; need a batch of 1, and 1 request or more", tokens.name,
                tokens.tensor->shape, cu_seqlens->shape);
        requests.count = cu_seqlens->shape[0] - 1;
    }
    const Named counted = cu_seqlens != nullptr ? NAMED(cu_seqlens) : tokens;
    requireShape(NAMED(initial_state_indices), Dims{requests.count}, counted);
    if (requests.keepsEveryState) {
        requireShape(NAMED(final_state_indices), Dims{tokens.tensor->shape[0], requests.tokens}, tokens);
    } else {
        requireShape(NAMED(final_state_indices), Dims{requests.count}, counted);
    }
    if (takesF32) requireDtype(state, {tokens.tensor->dtype, kF32});
    requireSameDtype(takesF32 ? state : tokens, {state, final});
    requireSlots(state, initial_state_indices != nullptr || final_state_indices != nullptr ? 0 : requests.count, ofSlot,
                 tokens);
    if (final.tensor != nullptr) requireSlots(final, requests.count, ofSlot, tokens);
    requests.slots = state.tensor->shape[0];
    requests.startRange = indexRange(device, "cu_seqlens", 0, requests.tokens);
    requests.readRange = indexRange(device, "initial_state_indices", 0, requests.slots - 1, kNegativePadding);
    requests.writeRange = indexRange(device, "final_state_indices", 0, requests.slots - 1, kNegativePadding);
    return requests;
}

Requests requestsInPlace(Named tokens, Named state, DimsView ofSlot) {
    requireDtype(state, {kF32});
    requireSlots(state, tokens.tensor->shape[0], ofSlot, tokens);
    return {tokens.tensor->shape[0], widthOf(tokens, 1, 1 << 30), state.tensor->shape[0]};
}

Strides stridesOf(const Tensor &tokens) { return {tokens.strides[0], tokens.strides[1], tokens.strides[2]}; }

StateStrides stateStridesOf(const Tensor &state) {
    return {state.strides[0], state.strides[1], state.rank() == 4 ? state.strides[2] : 0, state.strides.back()};
}

Plan<DeltaArgs> planDeltaOperator(const Device &device, const DeltaOperands &operands, DeltaProblem problem) {
    const auto &[out, initial_state, final_state, q, k, v, g, beta, cu_seqlens, reads, writes] = operands;
    requireDtype(q, kFloatsUpTo32);
    for (const Named operand : {q, v}) requireRank(operand, 4, 4);
    const Dims &keys = q.tensor->shape, &values = v.tensor->shape;
    requireAlike(q, {k});
    requireSameDtype(q, {v});
    requireAlike(v, {NAMED(out)});
    requireShape(v, Dims{keys[0], keys[1], values[2], values[3]}, q);
    REQUIRE(keys[2] > 0 && keys[3] > 0 && values[2] % keys[2] == 0, kBadShape,
            "{} is {} and {} is {}; need keys that are not empty, and a whole number of value heads for each key head",
            q.name, keys, v.name, values);
    requireDenseRows({NAMED(out), q, k, v});
    const Dims ofHeads(values.begin(), values.end() - 1);
    requireDtype(g, kFloatsUpTo32);
    requireSameDtype(g, {beta});
    requireShape(g, decaysChannels(problem.rule) ? values : ofHeads, v);
    requireShape(beta, ofHeads, v);

    problem.heads = widthOf(v, 2, 1 << 20);
    problem.group = static_cast<int>(values[2] / keys[2]);
    problem.keyDim = widthOf(q, 3, Delta::kMaxWidth);
    problem.valueDim = widthOf(v, 3, Delta::kMaxWidth);
    problem.requests =
        requestsOf(device, {v, NAMED(initial_state), NAMED(final_state), cu_seqlens, reads, writes, true},
                   Dims{problem.heads, problem.valueDim, problem.keyDim});
    problem.out = stridesOf(out), problem.q = stridesOf(*q.tensor), problem.k = stridesOf(*k.tensor);
    problem.v = stridesOf(*v.tensor), problem.g = stridesOf(*g.tensor), problem.beta = stridesOf(*beta.tensor);
    problem.initial = stateStridesOf(initial_state);
    problem.final = stateStridesOf(final_state != nullptr ? *final_state : initial_state);
    problem.dtype = out.dtype;
    problem.gateDtype = g.tensor->dtype;
    problem.stateDtype = initial_state.dtype;
    problem.gateType = realTypeOf(g.tensor->dtype);
    if (problem.rule == Rule::kGated) problem.scale = 1 / std::sqrt(static_cast<float>(problem.keyDim));
    if (problem.requests.count == 0 || problem.heads == 0 || problem.valueDim == 0) return {};
    return writingToSlots(problem.requests, planOn(device, problem));
}

} // namespace infini::recurrent
