// The engine for recurrences along tokens. A state stays in F32, in registers or in the cache, until its last token.
#pragma once

#include "infiniop/core/operator.h"
#include "infiniop/recurrent/requests-device.h"

namespace infini::recurrent {

struct DeltaProblem : Delta {
    using Args = DeltaArgs;
    Dtype dtype, gateDtype;
    Dtype stateDtype = kF32; // Or else the first.
    bool isDecoding = false; // Then nothing may be rounded to 16 bits on the way, however many tokens there are.
};

struct ConvolutionProblem : Convolution {
    using Args = ConvolutionArgs;
    Dtype dtype;
};

struct ScanProblem : Scan {
    using Args = ScanArgs;
    Dtype dtype;
};

// The tensors that say which states a call's requests have. All but the first two may be absent.
struct Slots {
    Named tokens; // [B, T, ...]
    Named state, final;
    const Tensor *cu_seqlens, *initial_state_indices, *final_state_indices;
    bool takesF32 = false; // As the states' dtype, besides that of the tokens.
};

// Validates them. A slot has the shape `ofSlot`.
Requests requestsOf(const Device &device, const Slots &slots, DimsView ofSlot);
// For a state of F32 that is updated in place.
Requests requestsInPlace(Named tokens, Named state, DimsView ofSlot);

// Of [B, T, ...] or [B, T, H, ...]; and of [slots, heads, columns] or [slots, heads, rows, columns].
Strides stridesOf(const Tensor &tokens);
StateStrides stateStridesOf(const Tensor &state);

// Mamba-2 has names of its own for the tokens' tensors.
struct DeltaOperands {
    const Tensor &out, &initial_state;
    const Tensor *final_state;
    Named q, k, v, g, beta;
    const Tensor *cu_seqlens, *initial_state_indices, *final_state_indices;
};

// Validates what the delta rules share, and fills in the rest of `problem`.
Plan<DeltaArgs> planDeltaOperator(const Device &device, const DeltaOperands &operands, DeltaProblem problem);

// Makes a plan write the initial state if the requests name their slots.
template <class Args> Plan<Args> writingToSlots(const Requests &requests, Plan<Args> plan) {
    if (requests.writes.bytes == 0) return plan;
    return {plan.workspace, [run = std::move(plan.run)](Args args, Context context) {
                args.final = const_cast<void *>(args.initial);
                run(args, context);
            }};
}

} // namespace infini::recurrent
