// What a consumer warp does for a tile, with wgmma. Weights are scaled and rounded, and are the A operand in registers.
// A warp decodes a batch of steps while the one before it is multiplied.
#pragma once

#include "infiniop/devices/nvidia/cuda/wgmma.cuh"
#include "infiniop/gemm/mixed/cuda/decode.cuh"
#include "infiniop/gemm/mixed/cuda/schedule.cuh"

namespace infini::mixed {

// No branch may stand between the wgmmas, or the compiler waits for each.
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
            Codes<kEncoding.code> codes, next = reader.codesAt(0); // The compiler moves no load across a wgmma.
            Dequantizer<T, Source> weights(reader.termsAt(0));
#pragma unroll
            for (int first = 0; first < kSteps; first += kBatch) {
                // The batch before the last has these registers. By waiting so late, that hides a chunk's first loads.
                wgmmaWait<1>();
                if (first == kBatch) cursor.release(previous);
                Fragment parts[2 * kBatch];
#pragma unroll
                for (int i = 0; i < 2 * kBatch; ++i) {
                    const int step = first + i / 2, p = i % 2;
                    if (p == 0 && step % 2 == 0) codes = next;
                    if (p == 0 && step % 2 == 0 && step + 2 < kSteps) next = reader.codesAt(step / 2 + 1);
                    if (p == 0 && step > 0 && step % kSpanSteps == 0)
                        weights = Dequantizer<T, Source>(reader.termsAt(step / kSpanSteps));
                    parts[i] = weights.fragmentAt(codes, step % 2, p);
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
};

} // namespace infini::mixed
