// Marlin's layout as a source of the mixed-input GEMM. Two neighbouring warps share each of its tiles of 64 columns.
#pragma once

#include "infiniop/gemm/mixed/cuda/gemm.cuh"
#include "infiniop/gemm/packed/format-device.h"

namespace infini::packed {

// A stage has [tiles][turns] of a chunk's codes, and then the same of [spans] of scales and zero points.
template <class T, int kBits, int kGroups, bool kTma> struct MarlinSource {
    static constexpr mixed::Code kCode = kBits == 4 ? mixed::Code::kInt4 : mixed::Code::kInt8;
    static constexpr mixed::Encoding kEncoding{kCode, kSame<T, F16> ? mixed::Scale::kF16 : mixed::Scale::kBF16,
                                               mixed::Offset::kZeroPoint, kGroups};
    static constexpr bool kIsRepacked = false;
    static constexpr int kExtraArrivals = kTma ? 1 : 0;
    using ColumnScale = T;

    static constexpr int kWidth = 64, kSpans = kGroups > 0 ? kGroups : 1;
    static constexpr int kStepBytes = 2 * kWidth * kBits, kChunkBytes = mixed::kSteps * kStepBytes;
    static constexpr int kScaleBytes = 2 * kWidth, kZeroBytes = kWidth * kBits / 8,
                         kSpanBytes = kScaleBytes + kZeroBytes;

    static INFINI_INLINE int codeBytesOf(const mixed::Blocking &blocking) { return blocking.warps() / 2 * kChunkBytes; }
    static INFINI_INLINE int biasPlaceOf(int n) { return channelPlace(n); }
    static INFINI_INLINE T columnScaleAt(const mixed::Params &params, int /*matrix*/, int n) {
        return kGroups == 0 ? static_cast<const T *>(params.weights.scales)[channelPlace(n)] : narrow<T>(1);
    }

    class Loader {
    public:
        // Sixteen threads bring the terms of each tile and turn.
        INFINI_INLINE Loader(const mixed::Params &params, const mixed::Tile &tile)
            : params_(params), firstTile_(mixed::firstPanelOf(tile) / 2), tiles_(mixed::panelsOf(params, tile) / 2) {
            const int slot = threadIdx.x / 16, own = slot / params.blocking.turns, at = threadIdx.x % 16 * kPackBytes;
            const bool isScale = at < kScaleBytes;
            const bool isWanted = isScale ? kGroups > 0 : at < kSpanBytes && params.weights.zeros != nullptr;
            const int tileBytes = isScale ? kScaleBytes : kZeroBytes;
            turn_ = own < tiles_ && isWanted ? slot % params.blocking.turns : mixed::kMostWarps;
            place_ = codeBytesOf(params.blocking) + slot * kSpans * kSpanBytes + at;
            groupBytes_ = unsigned(params.extents.columns) / kWidth * tileBytes;
            terms_ = static_cast<const char *>(isScale ? params.weights.scales : params.weights.zeros) +
                     I64(firstTile_ + own) * tileBytes + at % kScaleBytes;
        }

        INFINI_INLINE void prefetch() const {
            if constexpr (kTma) {
                if (threadIdx.x == 0) prefetchTensorMap(params_.map);
            }
        }

        // Beyond K the last group is repeated, since what multiplies zeros must be finite.
        INFINI_INLINE void load(int chunk, int chunks, char *shared, Mbarrier &full) const {
            constexpr int kSpanK = mixed::kChunk / kSpans;
            const mixed::Extents &extents = params_.extents;
            loadCodes(chunk, chunks, shared, full);
#pragma unroll
            for (int span = 0; span < kSpans; ++span) {
                if (turn_ >= chunks) break;
                const unsigned k = min((chunk + turn_) * mixed::kChunk + span * kSpanK, extents.sizeK - 1);
                const unsigned group = extents.groupSize == kSpanK ? k / kSpanK : k / extents.groupSize;
                startCopyToShared(shared + place_ + span * kSpanBytes, terms_ + U64(group) * groupBytes_);
            }
        }

    private:
        INFINI_INLINE void loadCodes(int chunk, int chunks, char *shared, Mbarrier &full) const {
            if constexpr (kTma) {
                if (uniform(threadIdx.x / 32) != mixed::kProducerWarps - 1 || !isElected()) return;
                full.arriveAndExpect(codeBytesOf(params_.blocking));
                tmaLoad(shared, params_.map, 0, chunk * mixed::kSteps, firstTile_, 0, full);
            } else {
                constexpr int kPacksPerStep = kStepBytes / kPackBytes;
                const mixed::Extents &extents = params_.extents;
                const int steps = min(chunks * mixed::kSteps, extents.sizeK / 16 - chunk * mixed::kSteps);
                const int own = threadIdx.x % kPacksPerStep * kPackBytes;
#pragma unroll 1
                for (int step = threadIdx.x / kPacksPerStep; step < steps;
                     step += mixed::kProducerThreads / kPacksPerStep) {
                    const I64 first = I64(chunk * mixed::kSteps + step) * (extents.columns / kWidth) + firstTile_;
                    const char *const codes =
                        static_cast<const char *>(params_.weights.codes) + first * kStepBytes + own;
#pragma unroll 2
                    for (int tile = 0; tile < tiles_; ++tile)
                        startCopyToShared(shared + tile * params_.blocking.turns * kChunkBytes + step * kStepBytes +
                                              own,
                                          codes + tile * kStepBytes);
                }
            }
        }

        const mixed::Params &params_;
        int firstTile_, tiles_, turn_, place_;
        unsigned groupBytes_;
        const char *terms_;
    };

    class Reader {
    public:
        INFINI_INLINE Reader(const mixed::Params &params, const mixed::Tile & /*tile*/, mixed::Seat seat)
            : hasZeros_(params.weights.zeros != nullptr), half_(seat.panel % 2) {
            const int slot = seat.panel / 2 * params.blocking.turns + seat.turn;
            codesAt_ = slot * kChunkBytes + (threadIdx.x % 32 * 2 + half_) * 2 * kBits;
            termsAt_ = codeBytesOf(params.blocking) + slot * kSpans * kSpanBytes;
        }

        INFINI_INLINE void open(const char *shared, int /*chunk*/) { shared_ = shared; }

        INFINI_INLINE mixed::Codes<kCode> codesAt(int j) const {
            mixed::Codes<kCode> codes;
#pragma unroll
            for (int s = 0; s < 2; ++s) {
                const char *const own = shared_ + codesAt_ + (2 * j + s) * kStepBytes;
                if constexpr (kBits == 4) {
                    const uint2 words = *reinterpret_cast<const uint2 *>(own);
                    codes.low[2 * s] = words.x, codes.low[2 * s + 1] = words.y;
                } else {
                    const Pack<U32> pack = loadAligned(reinterpret_cast<const U32 *>(own));
#pragma unroll
                    for (int w = 0; w < 4; ++w) codes.low[4 * s + w] = pack.words[w];
                }
            }
            return codes;
        }

        INFINI_INLINE mixed::Terms termsAt(int span) const {
            const char *const line = shared_ + termsAt_ + span * kSpanBytes;
            const U32 *const zeros = reinterpret_cast<const U32 *>(line + kScaleBytes);
            const uint2 scales = reinterpret_cast<const uint2 *>(line)[2 * ownRow() + half_];
            mixed::Terms terms{};
#pragma unroll
            for (int c = 0; c < 4; ++c) terms.scales[c] = mixed::halfOf<T>(c < 2 ? scales.x : scales.y, c % 2);
            if constexpr (kBits == 4) {
                const U32 word = zeros[ownRow()] >> 8 * half_;
                terms.zeros = __byte_perm(word, word >> 4, 0x6420) & 0x0F0F0F0F;
            } else {
                terms.zeros = __byte_perm(zeros[2 * ownRow() + half_], 0, 0x3120);
            }
            if (!hasZeros_) terms.zeros = 0x01010101U << (kBits - 1);
            return terms;
        }

    private:
        bool hasZeros_;
        int half_, codesAt_, termsAt_;
        const char *shared_;
    };
};

} // namespace infini::packed
