#pragma once

#include "infiniop/composite/moe/routing/cuda/params.h"
#include "infiniop/devices/nvidia/cuda/math.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"

namespace infini::routing {

#include "infiniop/composite/moe/routing/formulas-device.h"

// Of the experts that have this key, the one with the greatest logit.
template <class LogitOf> INFINI_INLINE int breakTie(const U32 *keys, U32 key, int experts, const LogitOf &logitOf) {
    U32 best = 0;
    int own = 0;
#pragma unroll 1
    for (int e = threadIdx.x % 32; e < experts; e += 32) {
        if (keys[e] == key && orderedKeyOf(logitOf(e)) > best) best = orderedKeyOf(logitOf(e)), own = e;
    }
    return __reduce_min_sync(~0U, best == __reduce_max_sync(~0U, best) ? own : experts);
}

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
    const auto logitOf = [&](int expert) { return widen(logits[expert]); };
    // Without a bias or groups, the logits themselves are in the order of the scores.
    const bool ranksLogits = args.bias == nullptr && choice.keptGroups == choice.groups;
    float greatest = -__int_as_float(0x7F800000);
    forEachOwn([&](int e) {
        const float logit = logitOf(e);
        greatest = fmaxf(greatest, scores[e] = capped(logit, choice.cap));
        biased[e] = args.bias != nullptr ? args.bias[e] : (ranksLogits ? logit : 0.0F);
    });
    const auto setScore = [&](int e, float score) {
        scores[e] = score;
        if (!ranksLogits) biased[e] += score;
    };
    if (choice.scoring == Scoring::kSoftmax) {
        greatest = reduceLanes<32>(greatest, FloatMax());
        float total = 0;
        forEachOwn([&](int e) { total += scores[e] = expNonPositive(scores[e] - greatest); });
        total = reduceLanes<32>(total, Plus());
        forEachOwn([&](int e) { setScore(e, scores[e] / total); });
    } else {
        forEachOwn([&](int e) { setScore(e, timesSigmoid(1.0F, scores[e])); });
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
            isKept = choice.keeps(groupKeys, group = e / choice.groupSize(), logitOf);
        keys[e] = isKept ? orderedKeyOf(biased[e]) : 0;
    }
    __syncwarp();

    const I64 first = token * (args.topk + choice.shared);
    float total = 0;
    int lastOwn = 0;
    for (int round = 0; round < args.topk; ++round) {
        U32 best = 0, second = 0;
        int own = 0;
        forEachOwn([&](int e) {
            second = max(second, min(best, keys[e]));
            if (keys[e] > best) best = keys[e], own = e;
        });
        const U32 bestOfAll = __reduce_max_sync(~0U, best);
        int winner = __reduce_min_sync(~0U, best == bestOfAll ? own : experts);
        if (!ranksLogits && __reduce_add_sync(~0U, int(best == bestOfAll) + int(second == bestOfAll)) > 1)
            winner = breakTie(keys, bestOfAll, experts, logitOf);
        if (winner % 32 == lane) keys[winner] = 0;
        if (round % 32 == lane) args.indices[first + round] = lastOwn = winner;
        total += scores[winner];
    }
    for (int i = lane; i < args.topk; i += 32)
        args.weights[first + i] =
            choice.weightOf(args, scores[args.topk <= 32 ? lastOwn : args.indices[first + i]], total);
    if (choice.needsLogits(args, total)) {
        __syncwarp();
        if (lane == 0) choice.weighByLogits(args, first, logitOf);
    }
    for (int i = lane; i < choice.shared; i += 32) choice.writeShared(args, first, i);
}

} // namespace infini::routing
