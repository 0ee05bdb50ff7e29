// Records as a source of the mixed-input GEMM. Weights::codes are the records, and Weights::scales the columns' own.
#pragma once

#include "infiniop/devices/nvidia/cuda/f8.cuh"
#include "infiniop/gemm/linear/record-device.h"
#include "infiniop/gemm/mixed/cuda/gemm.cuh"

namespace infini::linear {

using namespace mixed;

// A stage has [panels][turns] of records.
template <Code kCode, Scale kScale, Offset kOffset, int kGroups, bool kTma> struct RecordSource {
    static constexpr Encoding kEncoding{kCode, kScale, kOffset, kGroups};
    static constexpr bool kIsRepacked = true;
    static constexpr int kExtraArrivals = kTma ? kProducerWarps : 0;
    using ColumnScale = float;

    static constexpr Record parts() { return {{kCode, kScale, kOffset, kGroups}}; }
    static constexpr int kBytes = parts().bytes();

    static INFINI_INLINE int biasPlaceOf(int n) { return n; }
    static INFINI_INLINE float columnScaleAt(const Params &params, int matrix, int n) {
        return static_cast<const float *>(params.weights.scales)[matrix * (params.extents.matrixBytes / 4) + n];
    }

    // A warp takes about 100 cycles to issue a TMA copy, so each has every fourth panel. The last has the fewest rows.
    class Loader {
    public:
        INFINI_INLINE Loader(const Params &params, const Tile &tile) : params_(params), firstChunk_(tile.firstStep) {
            const int first = kProducerWarps - 1 - uniform(threadIdx.x / 32);
            const I64 panelBytes = I64(params.extents.chunks()) * kBytes;
            panels_ = unsigned(panelsOf(params, tile) + kProducerWarps - 1 - first) / kProducerWarps;
            place_ = first * params.blocking.turns * kBytes;
            stride_ = params.panelOf(kProducerWarps) * panelBytes;
            records_ = static_cast<const char *>(params.weights.codes) + tile.group * params.extents.matrixBytes +
                       params.panelOf(firstPanelOf(tile) + first) * panelBytes;
        }

        // The previous kernel may yet write these, which the L2 cache sees.
        INFINI_INLINE void prefetch() const {
            const int lane = threadIdx.x % 32;
            if (lane < panels_ && firstChunk_ == 0)
                prefetchToL2(records_ + lane * stride_, params_.blocking.prefetchBytes);
        }

        INFINI_INLINE void load(int chunk, int chunks, char *shared, Mbarrier &full) const {
            const int bytes = chunks * kBytes, pitch = kProducerWarps * params_.blocking.turns * kBytes;
            const bool isAligned = misalignmentOf(static_cast<const char *>(params_.weights.codes)) == 0;
            const char *records = records_ + I64(chunk) * kBytes;
            shared += place_;
            if constexpr (kTma) {
                if (isElected()) {
                    full.arriveAndExpect(isAligned ? panels_ * bytes : 0);
#pragma unroll 1
                    for (int i = 0; i < panels_ && isAligned; ++i, shared += pitch, records += stride_)
                        tmaLoadBytes(shared, records, bytes, full);
                }
                if (isAligned) return;
            }
#pragma unroll 1
            for (int i = 0; i < panels_; ++i, shared += pitch, records += stride_) {
                const int lane = threadIdx.x % 32;
#pragma unroll 4
                for (int at = lane * kPackBytes; at < bytes && isAligned; at += 32 * kPackBytes)
                    startCopyToShared(shared + at, records + at);
#pragma unroll 1
                for (int at = lane * 4; at < bytes && !isAligned; at += 32 * 4)
                    startWordCopyToShared(shared + at, records + at);
            }
        }

    private:
        const Params &params_;
        int firstChunk_, panels_, place_;
        I64 stride_;
        const char *records_;
    };

    class Reader {
    public:
        Reader() = default; // Of a lone record.
        INFINI_INLINE Reader(const Params &params, const Tile & /*tile*/, Seat seat)
            : offset_((seat.panel * params.blocking.turns + seat.turn) * kBytes) {}

        INFINI_INLINE void open(const char *shared, int /*chunk*/) {
            record_ = shared + offset_;
            if constexpr (kScale == Scale::kTwoLevel) readHalves<F16>(supers_[0], parts().superScalesAt());
            if constexpr (kOffset == Offset::kMinimum) readHalves<F16>(supers_[1], parts().superMinimaAt());
        }

        INFINI_INLINE Codes<kCode> codesAt(int j) const {
            constexpr int kPacks = lowBitsOf(kCode) / 4;
            const int lane = threadIdx.x % 32;
            Codes<kCode> codes;
#pragma unroll
            for (int i = 0; i < kPacks; ++i) {
                const Pack<U32> pack =
                    loadAligned(reinterpret_cast<const U32 *>(record_) + 128 * (kPacks * j + i) + 4 * lane);
#pragma unroll
                for (int w = 0; w < 4; ++w) codes.low[4 * i + w] = pack.words[w];
            }
            const char *const high = record_ + parts().highBitsAt();
            if constexpr (kCode == Code::kInt5) codes.high[0] = reinterpret_cast<const U32 *>(high)[32 * j + lane];
            if constexpr (kCode == Code::kInt6) {
                const uint2 words = reinterpret_cast<const uint2 *>(high)[32 * j + lane];
                codes.high[0] = words.x, codes.high[1] = words.y;
            }
            return codes;
        }

        INFINI_INLINE Terms termsAt(int span) const {
            Terms terms{};
            if constexpr (kGroups > 0)
                readScales(terms.scales, parts().scalesAt() + span * kPanel * parts().scaleBytes());
            if constexpr (kScale == Scale::kE8M0) terms.exponents = own<U32>(parts().scalesAt() + span * kPanel);
            const int offsetsAt = parts().offsetsAt() + span * kPanel;
            if constexpr (kOffset == Offset::kNone) terms.zeros = 0x01010101U * centreOf(kCode);
            if constexpr (kOffset == Offset::kZeroPoint) terms.zeros = own<U32>(offsetsAt);
            if constexpr (kOffset == Offset::kMinimum) readMultiples(terms.minima, offsetsAt, supers_[1], 0);
            return terms;
        }

    private:
        // The lane's four columns of a line.
        template <class Four> INFINI_INLINE Four own(int at) const {
            return reinterpret_cast<const Four *>(record_ + at)[ownRow()];
        }

        template <class Half> INFINI_INLINE void readHalves(float (&values)[4], int at) const {
            const uint2 pairs = own<uint2>(at);
#pragma unroll
            for (int c = 0; c < 4; ++c) values[c] = halfOf<Half>(c < 2 ? pairs.x : pairs.y, c % 2);
        }

        // (byte - centre) * unit, exactly. A byte is read as part of the float 2^15 + byte.
        INFINI_INLINE void readMultiples(float (&values)[4], int at, const float (&units)[4], int centre) const {
            const U32 bytes = own<U32>(at);
#pragma unroll
            for (int c = 0; c < 4; ++c) {
                values[c] = fmaf(__uint_as_float(__byte_perm(bytes, 0x47000000, 0x7404 + 0x10 * c)), units[c],
                                 -(32768.0F + centre) * units[c]);
            }
        }

        INFINI_INLINE void readScales(float (&scales)[4], int at) const {
            if constexpr (kScale == Scale::kF16) readHalves<F16>(scales, at);
            if constexpr (kScale == Scale::kBF16) readHalves<BF16>(scales, at);
            if constexpr (kScale == Scale::kTwoLevel) readMultiples(scales, at, supers_[0], 128);
#pragma unroll
            for (int c = 0; c < 4; ++c) {
                if constexpr (kScale == Scale::kF32) scales[c] = own<Pack<float>>(at)[c];
                if constexpr (kScale == Scale::kF8) scales[c] = decodeEight(own<U32>(at), 0)[c];
                if constexpr (kScale == Scale::kE8M0)
                    scales[c] = __uint_as_float(__byte_perm(own<U32>(at), 0, 0x4440 + c) << 23);
            }
        }

        int offset_ = 0;
        const char *record_;
        float supers_[2][4];
    };
};

} // namespace infini::linear
