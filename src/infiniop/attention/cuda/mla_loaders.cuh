// The KV loaders of MLA. Each warp gathers kCount keys of a step into shared memory, as rows of T:
//
//     locate(params, work, key)            is where a key is; lane i and every kCount-th after it keep that of key i.
//     prefetch(params, place)              asks for it in the L2 cache.
//     fetch(params, place)                 starts what needs no shared memory yet,
//     startCopies(params, place, placeOf)  starts the cp.async copies to placeOf(row, column),
//     decode(placeOf)                      and stores what was fetched.
//
// An absent key becomes zeros. With kHasGaps, any key may be absent; otherwise only those beyond the work are.
#pragma once

#include "infiniop/attention/cuda/indices.cuh"
#include "infiniop/attention/cuda/load.cuh"
#include "infiniop/attention/cuda/mla_params.h"

namespace infini::attention {

// For pages of any size.
template <class T, int kCount> struct PagedLoader {
    static constexpr bool kHasGaps = false;

    static INFINI_INLINE I64 locate(const Params &params, const MlaWork &work, int key) {
        if (key >= work.endKey) return kAbsent;
        const Geometry &g = params.geometry;
        const int page = g.pageOf<true>(params.args, work.tile.sequence.index, g.byPageSize.quotientOf(key));
        return g.k.of(page, 0, g.byPageSize.remainderOf(key));
    }

    static INFINI_INLINE void prefetch(const Params & /*params*/, I64 /*offset*/) {}
    template <bool kAligned> INFINI_INLINE void fetch(const Params & /*params*/, I64 /*offset*/) {}

    template <bool kAligned, class PlaceOf>
    INFINI_INLINE void startCopies(const Params &params, I64 offset, PlaceOf placeOf) const {
        startLoadingRows<32, kCount, kMlaHeadDim>(
            threadIdx.x % 32, static_cast<const T *>(params.args.k), kMlaHeadDim, true,
            [&](int row) { return __shfl_sync(~0U, offset, row); }, placeOf);
    }

    template <class PlaceOf> INFINI_INLINE void decode(PlaceOf /*placeOf*/) const {}
};

// Turns a warp's dot products with the keys of a step into weights.
template <class T, unsigned kMay, bool kHasGaps, int kKeys> class MlaSoftmax : public OnlineSoftmax<T, kMay> {
public:
    INFINI_INLINE MlaSoftmax(const Params &params, const MlaWork &work, int firstRow)
        : OnlineSoftmax<T, kMay>(params, work.tile, 0, firstRow, work.endKey),
          endPlain_(min(this->plainKeysOf(params.geometry, work.tile, firstRow, 16).end, work.endKey)) {}

    // `absent` has a flag for each key, if there can be gaps. Then the scale comes first, since it may not be positive.
    INFINI_INLINE void weigh(Accumulator (&scores)[kKeys / 8], int firstKey, const bool *absent, float scale) {
        if constexpr (kHasGaps) {
#pragma unroll
            for (int first = 0; first < kKeys; first += 32) {
                const unsigned gaps = __ballot_sync(~0U, absent[first + threadIdx.x % 32]) >> ownColumn();
#pragma unroll
                for (int i = 0; i < 16; ++i) {
                    float &score = scores[first / 8 + i / 4][i % 4];
                    score = (gaps >> (i / 4 * 8 + i % 2) & 1) != 0 ? hiddenScore() : score * scale;
                }
            }
        }
        OnlineSoftmax<T, kMay>::weigh(scores, firstKey, kHasGaps || firstKey + kKeys <= endPlain_);
    }

private:
    const int endPlain_;
};

} // namespace infini::attention
