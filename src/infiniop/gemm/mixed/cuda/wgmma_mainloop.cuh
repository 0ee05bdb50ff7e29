// What a consumer warp does for a tile, with wgmma. Weights are scaled and rounded, and are the A operand in registers.
// A warp decodes a batch of steps while the one before it is multiplied.
#pragma once

#include "infiniop/devices/nvidia/cuda/wgmma.cuh"
#include "infiniop/gemm/mixed/cuda/decode.cuh"
#include "infiniop/gemm/mixed/cuda/schedule.cuh"

namespace infini::mixed {

// No branch may stand between a batch's wgmmas, or the compiler waits for each.
template <class T, int kRows, class Source, int kBatch> class WgmmaMainloop {
public:
    using Reader = typename Source::Reader;

    static INFINI_INLINE void run(Accumulators<kRows> &acc, Reader &reader, Cursor &cursor, const Blocking &blocking,
                                  const Tile &tile, Seat seat) {
        int previous = -1;
        fenceOperands(acc[0]);
        fenceOperands(acc[1]);
#pragma unroll 1
        for (int chunk = seat.turn; chunk < tile.steps; chunk += blocking.turns) {
            char *const stage = cursor.awaitFull();
            fenceAsyncProxy(); // The rows have come by cp.async.
            reader.open(stage + blocking.turns * kRows * kRowBytes, tile.firstStep + chunk);
            const auto x = SwizzledMatrix<kRows>{stage + seat.turn * kRows * kRowBytes}.descriptors();
            const bool scalesLater = hasLargeScales(reader);
            const auto weightsAt = [&](int span) {
                Terms terms = reader.termsAt(span);
                if (scalesLater) terms.exponents = 0x7F7F7F7F;
                return Dequantizer<T, Source, true>(terms);
            };
            Codes<kEncoding.code> codes[kSteps / 2];
#pragma unroll
            for (int j = 0; j < kPairsAhead; ++j) codes[j] = reader.codesAt(j);
            auto weights = weightsAt(0);
#pragma unroll
            for (int first = 0; first < kSteps; first += kBatch) {
#pragma unroll
                for (int j = first / 2; j < (first + kBatch) / 2 && kPairsAhead == 0; ++j) codes[j] = reader.codesAt(j);
                // The batch before the last has these registers. By waiting so late, that hides a chunk's first loads.
                wgmmaWait<1>();
                if (first == kBatch) cursor.release(previous);
                Fragment parts[2 * kBatch];
#pragma unroll
                for (int i = 0; i < 2 * kBatch; ++i) {
                    const int step = first + i / 2, p = i % 2, ahead = step / 2 + kPairsAhead;
                    if (p == 0 && step % 2 == 0 && kPairsAhead > 0 && ahead < kSteps / 2)
                        codes[ahead] = reader.codesAt(ahead);
                    if (p == 0 && step > 0 && step % kSpanSteps == 0) weights = weightsAt(step / kSpanSteps);
                    parts[i] = weights.fragmentAt(codes[step / 2], step % 2, p);
                }
                if (scalesLater) {
#pragma unroll
                    for (int i = 0; i < 2 * kBatch; ++i)
                        parts[i] = Dequantizer<T, Source, false>(reader.termsAt((first + i / 2) / kSpanSteps))
                                       .scaled(parts[i], i % 2);
                }
                fenceOperands(parts);
                wgmmaFence();
#pragma unroll
                for (int i = 0; i < 2 * kBatch; ++i)
                    wgmma<T, kRows>(acc[i % 2], parts[i], x.at(0, 16 * (first + i / 2)));
                wgmmaCommit();
            }
            previous = cursor.advance();
        }
        wgmmaWait<0>();
        fenceOperands(acc[0]);
        fenceOperands(acc[1]);
        cursor.release(previous);
    }

private:
    static constexpr Encoding kEncoding = Source::kEncoding;
    static constexpr int kSpanSteps = kSteps / kEncoding.spans();
    static constexpr bool kChecksScales = kCanFoldScales<T, Source> && !Source::kIsRepacked;
    // Of steps, by which the loads of codes run ahead, as the registers allow.
    static constexpr int kPairsAhead = kChecksScales ? 0 : 1;

    static INFINI_INLINE bool hasLargeScales(const Reader &reader) {
        if constexpr (kChecksScales) return __any_sync(~0U, reader.hasLargeScales());
        return false;
    }
};

} // namespace infini::mixed
