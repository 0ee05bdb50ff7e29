#include "infiniop/composite/moe/routing/routing.h"
#include "infiniop/devices/cpu/device.h"
#include "infiniop/devices/cpu/parallel.h"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/composite/moe/routing/cpu/choose.cc"
#include <hwy/foreach_target.h>

#include "common/cpu/span-inl.h"
#include "infiniop/devices/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using namespace routing;
using V = Vec<float>;
constexpr int kSize = Block<V>::kSize;

#include "infiniop/composite/moe/routing/formulas-device.h"

// Replaces logits, which are padded to whole blocks.
HWY_INLINE void score(float *scores, const Choice &choice) {
    const int padded = static_cast<int>(roundUp(choice.experts, kSize));
    const auto update = [&](const auto &function) HWY_ATTR {
        for (int e = 0; e < padded; e += V::kLanes) storeVec(function(loadVec<V>(scores + e)), scores + e);
    };
    std::fill(scores + choice.experts, scores + padded, 0.0F);
    if (choice.scoring != Scoring::kSoftmax) return update([](V x) HWY_ATTR { return timesSigmoid(V(1), x); });
    if (choice.cap != 0) update([&](V x) HWY_ATTR { return capped(x, choice.cap); });
    V greatest(-std::numeric_limits<float>::infinity());
    V total(0);
    std::fill(scores + choice.experts, scores + padded, firstLane(greatest));
    update([&](V x) HWY_ATTR { return greatest = quickMax(greatest, x), x; });
    greatest = maxOfLanes(greatest);
    update([&](V x) HWY_ATTR { return x = expNonPositive(x - greatest), total = total + x, x; });
    total = sumOfLanes(total);
    update([&](V x) HWY_ATTR { return x / total; });
}

// The expert with the greatest key. The keys are padded with zeros, which no choosable expert has.
template <class LogitOf> HWY_INLINE int bestOf(const uint32_t *keys, int count, const LogitOf &logitOf) {
    const hn::ScalableTag<uint32_t> tag;
    auto best = hn::Zero(tag);
    for (int e = 0; e < count; e += V::kLanes) best = hn::Max(best, hn::LoadU(tag, keys + e));
    best = hn::MaxOfLanes(tag, best);
    int winner = -1;
    for (int first = 0; first < count; first += V::kLanes) {
        uint8_t bits[8] = {};
        hn::StoreMaskBits(tag, hn::Eq(hn::LoadU(tag, keys + first), best), bits);
        for (unsigned lanes = bits[0] | bits[1] << 8U; lanes != 0; lanes &= lanes - 1) {
            const int e = first + std::countr_zero(lanes);
            if (winner < 0 || orderedKeyOf(logitOf(e)) > orderedKeyOf(logitOf(winner))) winner = e;
        }
    }
    return winner;
}

template <class T>
HWY_FLATTEN void chooseFor(const Choice &choice, const ChoiceArgs &args, int64_t begin, int64_t end) {
    HWY_ALIGN float logits[kMostExperts], scores[kMostExperts], biased[kMostExperts];
    HWY_ALIGN uint32_t keys[kMostExperts], groupKeys[kMostExperts];
    const int experts = choice.experts, size = choice.groupSize();
    const auto logitOf = [&](int expert) { return logits[expert]; };
    std::fill(keys + experts, keys + roundUp(experts, kSize), 0);
    for (int64_t token = begin; token < end; ++token) {
        convertSpan(logits, static_cast<const T *>(args.logits) + token * choice.pitch, experts);
        std::copy_n(logits, experts, scores);
        score(scores, choice);
        forEachBlock<V>(0, experts, experts, [&](const auto &position) HWY_ATTR {
            const Block<V> block = position.load(scores);
            position.store(args.bias != nullptr ? block + position.load(args.bias) : block, biased);
        });
        const bool drops = choice.keptGroups < choice.groups;
        for (int group = 0; drops && group < choice.groups; ++group)
            groupKeys[group] = choice.keyOfGroup(biased, group);
        for (int group = 0, e = 0; group < choice.groups; ++group, e += size) {
            if (drops && !choice.keeps(groupKeys, group, logitOf)) {
                std::fill_n(keys + e, size, 0);
            } else {
                std::transform(biased + e, biased + e + size, keys + e, orderedKeyOf);
            }
        }

        const int64_t first = token * (args.topk + choice.shared);
        float total = 0;
        for (int i = 0; i < args.topk; ++i) {
            const int best = args.indices[first + i] = bestOf(keys, experts, logitOf);
            keys[best] = 0;
            total += scores[best];
        }
        for (int i = 0; i < args.topk; ++i)
            args.weights[first + i] = choice.weightOf(args, scores[args.indices[first + i]], total);
        if (choice.needsLogits(args, total)) choice.weighByLogits(args, first, logitOf);
        for (int i = 0; i < choice.shared; ++i) choice.writeShared(args, first, i);
    }
}

using Chooser = void (*)(const Choice &, const ChoiceArgs &, int64_t, int64_t);
Chooser chooserFor(Dtype dtype) {
    return withFloatUpTo32(dtype, []<class T>() -> Chooser { return &chooseFor<T>; });
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini::routing {
namespace {

Plan<ChoiceArgs> planTopk(const cpu::Device &device, const TypedChoice &problem) {
    using namespace cpu;
    constexpr int64_t kCostOfExpert = 64; // In bytes of traffic
    return {.run = [problem, choose = INFINI_FOR_ISA(device.isa, chooserFor)(problem.dtype)](const ChoiceArgs &args,
                                                                                             Context /*context*/) {
        parallelFor({problem.tokens, grainFor(kCostOfExpert * problem.experts)},
                    [&](int64_t begin, int64_t end, int /*thread*/) { choose(problem, args, begin, end); });
    }};
}

} // namespace
} // namespace infini::routing

BACKEND(routing, TypedChoice, cpu, planTopk)
#endif
