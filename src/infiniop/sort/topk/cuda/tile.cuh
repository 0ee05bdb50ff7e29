// Keys in registers, and how the chosen ones leave in order.
#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/prefix.cuh"
#include "infiniop/sort/topk/cuda/params.h"

namespace infini::topk {

// The k best keys are those below `key`, and the first `ties` that equal it.
template <class Word> struct Threshold { Word key, ties; };

// Held by one warp, or by the whole block. Each warp has consecutive positions. Those beyond the end get the worst key;
// they come last, so they lose every tie.
template <class Source, class Word, int kHeld, bool kInWarp> class KeyTile {
public:
    Word keys[kHeld];

    template <int kCapacity>
    INFINI_INLINE KeyTile(const Params &params, const Nest<3, kCapacity> &rows, I64 row) : params_(params) {
        const I64 offset =
            kSame<Source, sort::Entry<Word>> ? row * params.round.chunks.length : rows.offsetsAt(row).of[0];
        row_ = static_cast<const Source *>(params.source) + offset;
    }

    INFINI_INLINE void load(I64 begin, I64 end) {
        first_ = begin + (kInWarp ? 0 : threadIdx.x / 32 * 32 * kHeld) + threadIdx.x % 32;
        const int left = int(min(end - first_, I64(32 * kHeld)));
        if (left > 32 * (kHeld - 1)) { // Without predicates, the loads are all in flight at once.
#pragma unroll
            for (int i = 0; i < kHeld; ++i) keys[i] = keyAt<Word>(params_.order, row_ + first_, 32 * i);
            return;
        }
#pragma unroll
        for (int i = 0; i < kHeld; ++i)
            keys[i] = 32 * i < left ? keyAt<Word>(params_.order, row_ + first_, 32 * i) : ~Word(0);
    }

    INFINI_INLINE unsigned countBelow(Word bound) {
        unsigned own = 0;
#pragma unroll
        for (int i = 0; i < kHeld; ++i) own += keys[i] < bound;
        const unsigned ofWarp = shareSumsOfWarps(own);
        return kInWarp ? ofWarp : __reduce_add_sync(~0U, ofWarp);
    }

    INFINI_INLINE Word least() const {
        const auto lesser = [](Word a, Word b) { return min(a, b); };
        Word best = keys[0];
#pragma unroll
        for (int i = 1; i < kHeld; ++i) best = min(best, keys[i]);
        best = reduceLanes<32>(best, lesser);
        if constexpr (!kInWarp) {
            __shared__ Word ofWarps[32];
            if (threadIdx.x % 32 == 0) ofWarps[threadIdx.x / 32] = best;
            __syncthreads();
            best = reduceLanes<32>(threadIdx.x % 32 < blockDim.x / 32 ? ofWarps[threadIdx.x % 32] : best, lesser);
        }
        return best;
    }

    // This thread's keys, with the better ones in the low half and the ties in the high half.
    INFINI_INLINE unsigned tally(Word threshold) const {
        unsigned own = 0;
#pragma unroll
        for (int i = 0; i < kHeld; ++i) own += keys[i] < threshold ? 1 : (keys[i] == threshold ? 1 << 16 : 0);
        return own;
    }

    // Writes the chosen entries. `seen` counts the keys before this tile, and afterwards those up to its end.
    INFINI_INLINE void keep(sort::Entry<Word> *kept, Threshold<Word> threshold, Tally &seen) {
        Word better = Word(seen.better);
        Word ties = Word(seen.ties);
        if constexpr (!kInWarp) {
            const unsigned ofWarp = shareSumsOfWarps(tally(threshold.key));
            const unsigned earlier = __reduce_add_sync(~0U, threadIdx.x % 32 < threadIdx.x / 32 ? ofWarp : 0);
            const unsigned all = __reduce_add_sync(~0U, ofWarp);
            better += earlier & 0xFFFF, ties += earlier >> 16;
            seen.better += all & 0xFFFF, seen.ties += all >> 16;
        }
#pragma unroll
        for (int i = 0; i < kHeld; ++i) {
            const unsigned contenders = __ballot_sync(~0U, keys[i] <= threshold.key);
            if (contenders == 0) continue;
            const bool isTie = keys[i] == threshold.key;
            const unsigned tied = __ballot_sync(~0U, isTie);
            const Word tie = ties + earlierLanesIn(tied);
            const Word place = better + earlierLanesIn(contenders ^ tied) + min(tie, threshold.ties);
            const bool lastOnly = params_.round.lastOnly;
            if (lastOnly ? isTie && tie + 1 == threshold.ties
                         : (isTie ? tie < threshold.ties : keys[i] < threshold.key))
                kept[lastOnly ? 0 : place] = {keys[i], positionAt<Word>(row_, first_ + 32 * i)};
            better += __popc(contenders ^ tied), ties += __popc(tied);
        }
    }

private:
    // Gives lane w of every warp the sum over warp w; or within one warp, every lane its sum.
    INFINI_INLINE unsigned shareSumsOfWarps(unsigned own) {
        own = __reduce_add_sync(~0U, own);
        if constexpr (!kInWarp) {
            __shared__ unsigned sums[2][32]; // Taking turns saves a second barrier.
            turn_ ^= 1;
            if (threadIdx.x % 32 == 0) sums[turn_][threadIdx.x / 32] = own;
            __syncthreads();
            own = threadIdx.x % 32 < blockDim.x / 32 ? sums[turn_][threadIdx.x % 32] : 0;
        }
        return own;
    }

    const Params &params_;
    const Source *row_;
    I64 first_ = 0; // This thread's.
    int turn_ = 0;
};

} // namespace infini::topk
