#include "infiniop/sort/topk/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/sort/topk/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "infiniop/devices/cpu/masks-inl.h"

#include <bit>

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using topk::Order;
using topk::Round;

// The k-th smallest key, and how many of the first k equal it.
template <class Word> struct Threshold {
    Word key;
    int64_t ties;
};

// The least of a few keys at random, and of more the nearer k is to the front, so that it tends to fall just beyond k.
template <class Word> HWY_INLINE Word pivotOf(const Word *keys, int64_t length, int64_t k, uint64_t &random) {
    constexpr int64_t kMostSamples = 32;
    Word pivot = ~Word{0};
    for (int64_t sample = 0; sample == 0 || (sample < kMostSamples && 2 * k * sample < length - 2 * k); ++sample) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        pivot = std::min(pivot, keys[static_cast<unsigned __int128>(random) * length >> 64]);
    }
    return pivot;
}

// Quickselect. Each step counts first, and then moves only the side that is still needed into `list`.
template <class Word> HWY_INLINE Threshold<Word> thresholdOf(Word *keys, int64_t length, int64_t k, Word *list) {
    const hn::ScalableTag<Word> tag;
    constexpr int64_t kLanes = Vec<Word>::kLanes;
    for (uint64_t random = 0;; keys = list) {
        const Word pivot = pivotOf(keys, length, k, random);
        const auto pivots = hn::Set(tag, pivot);
        // The pivot pads the list to whole vectors, and is on neither side.
        hn::StoreU(pivots, tag, keys + length);
        int64_t below = 0;
        int64_t above = 0;
        for (int64_t i = 0; i < length; i += kLanes) {
            below += hn::CountTrue(tag, hn::Lt(hn::LoadU(tag, keys + i), pivots));
            above += hn::CountTrue(tag, hn::Gt(hn::LoadU(tag, keys + i), pivots));
        }
        if (k > below && k <= length - above) return {pivot, k - below};

        // Inverting both sides of a comparison turns it around.
        const auto side = hn::Set(tag, k <= below ? Word{0} : ~Word{0});
        if (k > below) k -= length - above;
        int64_t kept = 0;
        for (int64_t i = 0; i < length; i += kLanes) {
            const auto some = hn::LoadU(tag, keys + i);
            kept += storeChosen(tag, some, hn::Lt(hn::Xor(some, side), hn::Xor(pivots, side)), list + kept);
        }
        length = kept;
    }
}

template <class Source, class Word>
HWY_FLATTEN void keepBest(void *kept, const void *data, const Order &anyOrder, const Round &round, int64_t chunk,
                          void *scratch) {
    const hn::ScalableTag<Word> tag;
    const Order order = anyOrder; // A copy cannot alias the keys.
    const auto *row = static_cast<const Source *>(data);
    const int64_t begin = round.chunks.begin(chunk);
    const int64_t length = round.chunks.end(chunk) - begin;
    Word *keys = static_cast<Word *>(scratch);
#pragma omp simd
    for (int64_t i = 0; i < length; ++i) keys[i] = topk::keyAt<Word>(order, row, begin + i);
    auto [threshold, ties] = thresholdOf(keys, length, round.wantedOf(chunk), keys + length + topk::kListSlack);

    auto *next = static_cast<sort::Entry<Word> *>(kept);
    const auto thresholds = hn::Set(tag, threshold);
    for (int64_t first = 0; first < length; first += 64) {
        const int64_t count = std::min<int64_t>(length - first, 64);
        uint64_t misses = 0;
        for (int64_t i = 0; i < count; i += Vec<Word>::kLanes) {
            const auto some = hn::LoadU(tag, keys + first + i);
            misses |= bitsOfMask(tag, round.lastOnly ? hn::Ne(some, thresholds) : hn::Gt(some, thresholds)) << i;
        }
        for (uint64_t hits = ~misses & ~uint64_t{0} >> (64 - count); hits != 0; hits &= hits - 1) {
            const int64_t at = first + std::countr_zero(hits);
            if (keys[at] == threshold && (--ties < 0 || (round.lastOnly && ties > 0))) continue;
            *next++ = {keys[at], topk::positionAt<Word>(row, begin + at)};
        }
    }
}

template <class Word> topk::KeepKernel keepKernelOf(int elementBytes) {
    if (elementBytes == 0) return &keepBest<sort::Entry<Word>, Word>;
    if (elementBytes == 2) return &keepBest<uint16_t, Word>;
    return elementBytes == 4 ? &keepBest<uint32_t, Word> : &keepBest<Word, Word>;
}

topk::KeepKernel keepKernel(int elementBytes, int wordBytes) {
    return wordBytes == 4 ? keepKernelOf<uint32_t>(elementBytes) : keepKernelOf<uint64_t>(elementBytes);
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

topk::KeepKernel topk::keepKernelFor(cpu::Isa isa, int elementBytes, int wordBytes) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, keepKernel)(elementBytes, wordBytes);
}

} // namespace infini
#endif
