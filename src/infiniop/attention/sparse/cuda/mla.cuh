// The kernels of MLA, with a loader that gathers the listed records of an F8 cache and decodes them on their way.
#pragma once

#include "infiniop/attention/cuda/mla_mma.cuh"
#include "infiniop/attention/cuda/mla_wgmma.cuh"
#include "infiniop/attention/sparse/cuda/f8.cuh"

namespace infini::sparse {

inline constexpr int kRecordWords = kRecordBytes / 4;

// Zeros to read in place of padding. Loads under a condition would wait for each other.
__device__ __align__(kPackBytes) U32 absentRecord[kRecordWords];

// As mla_loaders.cuh describes. The tables are the lists, and each record is a page. A warp takes four records
// at each turn, with eight lanes for each.
template <class T, int kCount> class RecordLoader {
public:
    using Params = attention::Params;
    using Geometry = attention::Geometry;
    static constexpr bool kHasGaps = true;

    struct Entry {
        int slot;
        bool counts;
    };

    // Nothing here depends on the slot, so that nothing waits for it.
    static INFINI_INLINE Entry locate(const Params &params, const attention::MlaWork &work, int key) {
        const Geometry &g = params.geometry;
        const int *list = static_cast<const int *>(params.args.tables) + work.tile.sequence.index * g.tablePitch;
        return {list[min(key, g.capacity - 1)], key < work.endKey};
    }
    // Padding lies on either side of the slots.
    static INFINI_INLINE bool isAbsent(const Params &params, Entry entry) {
        return !entry.counts || !params.geometry.tables.range.has(entry.slot);
    }

    static INFINI_INLINE void prefetch(const Params &params, Entry entry) {
        constexpr int kLineWords = 32;
        const U32 *record = recordAt(params, isAbsent(params, entry) ? -1 : entry.slot);
        const int own = threadIdx.x % 32 / kCount * kLineWords;
#pragma unroll
        for (int at = 0; at < kRecordWords; at += 32 / kCount * kLineWords)
            prefetchLineToL2(record + min(at + own, kRecordWords - 1));
    }

    template <bool kAligned> INFINI_INLINE void fetch(const Params &params, Entry entry) {
        const auto load = [](const U32 *words) { return kAligned ? loadAligned(words) : loadWords(words); };
#pragma unroll
        for (int turn = 0; turn < kTurns; ++turn) {
            const U32 *record = recordOf(params, entry, turn);
            scales_[turn] = load(record + kLatentSize / 4);
#pragma unroll
            for (int run = 0; run < kLatentScales; ++run) codes_[turn][run] = load(record + 32 * run + 4 * ownPack());
        }
    }

    template <bool kAligned, class PlaceOf>
    INFINI_INLINE void startCopies(const Params &params, Entry entry, PlaceOf placeOf) const {
#pragma unroll
        for (int turn = 0; turn < kTurns; ++turn) {
            const U32 *words = recordOf(params, entry, turn) + kRotaryOffset / 4 + 4 * ownPack();
            void *place = placeOf(rowOf(turn), kLatentSize + 8 * ownPack());
            if (kAligned || params.aligned) {
                startCopyToShared(place, words);
            } else {
                *static_cast<Pack<U32> *>(place) = loadWords(words);
            }
        }
    }

    template <class PlaceOf> INFINI_INLINE void decode(PlaceOf placeOf) const {
#pragma unroll
        for (int i = 0; i < 2 * kTurns * kLatentScales; ++i) {
            const int turn = i / 2 / kLatentScales, run = i / 2 % kLatentScales;
            const int half = (ownPack() / 4 ^ i) % 2; // So that the eight lanes store to different banks.
            const U32(&words)[4] = codes_[turn][run].words;
            const Pack<F16> values = decodeEight(half == 0 ? words[0] : words[2], half == 0 ? words[1] : words[3]);
            const float scale = __uint_as_float(scales_[turn].words[run]);
            // The swizzle repeats, so most of the address is a constant.
            auto *place = placeOf(rowOf(turn % 2), 16 * ownPack() + 8 * half) +
                          (placeOf(turn / 2 * 8, kHeadDim * run) - placeOf(0, 0));
            *reinterpret_cast<Pack<T> *>(place) = Pack<T>::from([&](int j) { return values[j] * scale; });
        }
    }

private:
    static constexpr int kTurns = kCount / 4;

    static INFINI_INLINE int rowOf(int turn) { return 4 * turn + threadIdx.x % 32 / 8; }
    static INFINI_INLINE int ownPack() { return threadIdx.x % 8; }

    static INFINI_INLINE const U32 *recordAt(const Params &params, int slot) {
        return slot < 0 ? absentRecord : static_cast<const U32 *>(params.args.k) + I64(slot) * kRecordWords;
    }
    static INFINI_INLINE const U32 *recordOf(const Params &params, Entry entry, int turn) {
        return recordAt(params, __shfl_sync(~0U, isAbsent(params, entry) ? -1 : entry.slot, rowOf(turn)));
    }

    Pack<U32> codes_[kTurns][kLatentScales], scales_[kTurns];
};

} // namespace infini::sparse
