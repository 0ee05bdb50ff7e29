#pragma once

#include "infiniop/devices/nvidia/cuda/math.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/routing/cuda/params.h"

namespace infini::routing {

#include "infiniop/routing/formulas.h"

// A warp for each token. A lane has every 32nd expert, in shared memory.
template <class T> __global__ __launch_bounds__(kThreads) void choose(const Choice choice, const ChoiceArgs args) {
    extern __shared__ float ofWarps[];
    const int lane = threadIdx.x % 32, experts = choice.experts;
    const I64 token = (I64(blockIdx.x) * blockDim.x + threadIdx.x) / 32;
    float *scores = ofWarps + threadIdx.x / 32 * (2 * experts + choice.groups);
    float *biased = scores + experts;
    U32 *keys = reinterpret_cast<U32 *>(biased);
    U32 *groupKeys = keys + experts;
    const auto forEachOwn = [&](auto visit) {
#pragma unroll 4
        for (int e = lane; e < experts; e += 32) visit(e);
    };
    awaitPreviousKernel();

    if (token >= choice.tokens) return;
    const T *logits = static_cast<const T *>(args.logits) + token * choice.pitch;
    float greatest = -__int_as_float(0x7F800000);
    forEachOwn([&](int e) {
        greatest = fmaxf(greatest, scores[e] = capped(widen(logits[e]), choice.cap));
        biased[e] = args.bias != nullptr ? args.bias[e] : 0.0F;
    });
    if (choice.scoring == Scoring::kSoftmax) {
        greatest = reduceLanes<32>(greatest, FloatMax());
        float total = 0;
        forEachOwn([&](int e) { total += scores[e] = expNonPositive(scores[e] - greatest); });
        total = reduceLanes<32>(total, Plus());
        forEachOwn([&](int e) { biased[e] += scores[e] /= total; });
    } else {
        forEachOwn([&](int e) {
            const float score = timesSigmoid(1.0F, scores[e]);
            biased[e] += scores[e] = choice.scoring == Scoring::kRoundedSigmoid ? widen(narrow<T>(score)) : score;
        });
    }

    if (choice.keptGroups < choice.groups) {
        __syncwarp();
        for (int group = lane; group < choice.groups; group += 32) groupKeys[group] = choice.keyOfGroup(biased, group);
        __syncwarp();
    }
    int group = -1;
    bool isKept = true;
    for (int e = lane; e < experts; e += 32) {
        if (choice.keptGroups < choice.groups && e / choice.groupSize() != group)
            isKept = choice.keeps(groupKeys, group = e / choice.groupSize());
        keys[e] = isKept ? orderedKeyOf(biased[e]) : choice.keyOfDropped();
    }
    __syncwarp();

    const I64 first = token * (args.chosen + choice.shared);
    float total = 0;
    int lastOwn = 0;
    for (int round = 0; round < args.chosen; ++round) {
        U32 best = 0;
        int own = 0;
        forEachOwn([&](int e) {
            if (keys[e] > best) best = keys[e], own = e;
        });
        const U32 bestOfAll = __reduce_max_sync(~0U, best);
        const int winner = __reduce_min_sync(~0U, best == bestOfAll ? own : experts);
        if (winner % 32 == lane) keys[winner] = 0;
        if (round % 32 == lane) args.indices[first + round] = lastOwn = winner;
        total += scores[winner];
    }
    for (int i = lane; i < args.chosen; i += 32)
        args.weights[first + i] =
            choice.weightOf(args, scores[args.chosen <= 32 ? lastOwn : args.indices[first + i]], total);
    for (int i = lane; i < choice.shared; i += 32) choice.writeShared(args, first, i);
}

} // namespace infini::routing
