// What a consumer warp does for a tile. Weights are the A operand, and rows of x the B operand.
#pragma once

#include "infiniop/devices/nvidia/cuda/wgmma.cuh"
#include "infiniop/gemm/mixed/cuda/decode.cuh"
#include "infiniop/gemm/mixed/cuda/schedule.cuh"

namespace infini::mixed {

inline constexpr int kSteps = kChunk / 16;

// Of a warp's two parts, for every 8 rows.
template <int kRows> using Accumulators = Accumulator[2][kRows / 8];

// With mma, the codes' own values are multiplied, and each span's sums are scaled: no weight is rounded, and with few
// rows there are fewer sums than weights.
template <class T, int kRows, class Source> class MmaMainloop {
public:
    using Reader = typename Source::Reader;

    static INFINI_INLINE void run(Accumulators<kRows> &acc, Reader &reader, Cursor &cursor, const Tiling &tiling,
                                  const Work &work, Seat seat) {
        const int lane = threadIdx.x % 32;
        const int rowsAt = seat.turn * kRows * kRowBytes + lane % 8 * kSwizzleBytes + (lane / 8 ^ lane % 8) * kPackBytes;
#pragma unroll 1
        for (int chunk = seat.turn; chunk < work.chunks; chunk += tiling.turns) {
            const char *const stage = cursor.awaitFull();
            reader.open(stage + tiling.turns * kRows * kRowBytes, work.firstChunk + chunk);
            addChunk(acc, reader, work.rows, [&](int tile, int j) {
                return loadFragment<false>(stage + (rowsAt ^ j % 2 * 64) + j / 2 * kRows * kSwizzleBytes +
                                           tile * kSwizzlePeriod);
            });
            __syncwarp();
            cursor.release(cursor.advance());
        }
    }

private:
    static constexpr Encoding kEncoding = Source::kEncoding;
    static constexpr int kTiles = kRows / 8, kSpanSteps = kSteps / kEncoding.spans();
    static constexpr bool kHasMinima = kEncoding.offset == Offset::kMinimum;
    using Values = Decoder<T, kEncoding.code>;

    // rowsAt(tile, j) gives the j-th 32 elements of 8 rows.
    template <class RowsAt>
    static INFINI_INLINE void addChunk(Accumulators<kRows> &acc, const Reader &reader, int rows, RowsAt rowsAt) {
        Accumulators<kRows> before;
        float totals[kTiles][2] = {};
        forEach([&](int p, int r, int i) { before[p][r][i] = acc[p][r][i]; });
        Codes<kEncoding.code> codes;
        Fragment x[kTiles];
#pragma unroll
        for (int span = 0; span < kEncoding.spans(); ++span) {
            const Terms terms = reader.termsAt(span);
            const Values values(terms.zeros);
            Accumulators<kRows> sums = {};
            Accumulator ofRows[kTiles] = {}; // The sums of x itself, for the minima.
#pragma unroll
            for (int step = span * kSpanSteps; step < (span + 1) * kSpanSteps; ++step) {
                const int s = step % 2;
                if (s == 0) codes = reader.codesAt(step / 2);
                const Fragment parts[] = {values.fragmentAt(codes, s, 0), values.fragmentAt(codes, s, 1)};
#pragma unroll
                for (int r = 0; r < kTiles; ++r) {
                    if (s == 0) x[r] = rowsAt(r, step / 2);
                    const U32 left = x[r].parts[2 * s], right = x[r].parts[2 * s + 1];
                    multiplyAdd<T>(sums[0][r], parts[0], left, right);
                    multiplyAdd<T>(sums[1][r], parts[1], left, right);
                    constexpr U32 kOnes = pairOfPower<T>(Values::kShrinkage == 1 ? 0 : -6);
                    if constexpr (kHasMinima) multiplyAdd<T>(ofRows[r], {{kOnes, kOnes, kOnes, kOnes}}, left, right);
                }
            }
            forEach([&](int p, int r, int i) {
                float &own = acc[p][r][i];
                own = kEncoding.groups > 0 ? fmaf(sums[p][r][i], terms.scales[2 * p + i / 2], own) : own + sums[p][r][i];
                if constexpr (kHasMinima) own = fmaf(ofRows[r][i % 2], -terms.minima[2 * p + i / 2], own);
            });
#pragma unroll
            for (int i = 0; i < 2 * kTiles; ++i) totals[i / 2][i % 2] += ofRows[i / 2][i % 2];
        }
        if constexpr (kHasMinima) mendInfinities(acc, before, totals, reader, rows, rowsAt);
    }

    // An infinite input has made its row's two terms cancel. Such a row takes the chunk again, with whole weights.
    template <class RowsAt>
    static INFINI_INLINE void mendInfinities(Accumulators<kRows> &acc, Accumulators<kRows> &before,
                                             const float (&totals)[kTiles][2], const Reader &reader, int rows,
                                             RowsAt rowsAt) {
        const auto isSpoiled = [&](int r, int i) { return 8 * r + ownColumn() + i < rows && !isfinite(totals[r][i]); };
        bool hasAny = false;
#pragma unroll
        for (int i = 0; i < 2 * kTiles; ++i) hasAny |= isSpoiled(i / 2, i % 2);
        if (!__any_sync(~0U, hasAny)) return;
#pragma unroll 1
        for (int j = 0; j < kSteps / 2; ++j) {
            const Dequantizer<T, Source> weights(reader.termsAt(2 * j / kSpanSteps));
            const auto codes = reader.codesAt(j);
#pragma unroll
            for (int i = 0; i < 4 * kTiles; ++i) {
                const int s = i % 2, p = i / 2 % 2, r = i / 4;
                const Fragment x = rowsAt(r, j);
                multiplyAdd<T>(before[p][r], weights.fragmentAt(codes, s, p), x.parts[2 * s], x.parts[2 * s + 1]);
            }
        }
        forEach([&](int p, int r, int i) { acc[p][r][i] = isSpoiled(r, i % 2) ? before[p][r][i] : acc[p][r][i]; });
    }

    template <class Visit> static INFINI_INLINE void forEach(Visit visit) {
#pragma unroll
        for (int i = 0; i < 8 * kTiles; ++i) visit(i / 4 % 2, i / 8, i % 4);
    }
};

// With wgmma, weights are scaled and rounded. A warp decodes a batch of steps while the one before it is multiplied.
template <class T, int kRows, class Source> class WgmmaMainloop {
public:
    using Reader = typename Source::Reader;

    static INFINI_INLINE void run(Accumulators<kRows> &acc, Reader &reader, Cursor &cursor, const Tiling &tiling,
                                  const Work &work, Seat seat) {
        int previous = -1;
        fenceOperands(acc[0]);
        fenceOperands(acc[1]);
#pragma unroll 1
        for (int chunk = seat.turn; chunk < work.chunks; chunk += tiling.turns) {
            char *const stage = cursor.awaitFull();
            fenceAsyncProxy(); // The rows have come by cp.async.
            reader.open(stage + tiling.turns * kRows * kRowBytes, work.firstChunk + chunk);
            const auto x = SwizzledMatrix<kRows>{stage + seat.turn * kRows * kRowBytes}.descriptors();
            Codes<kEncoding.code> codes, next = reader.codesAt(0); // The compiler moves no load across a wgmma.
            Dequantizer<T, Source> weights(reader.termsAt(0));
#pragma unroll
            for (int first = 0; first < kSteps; first += kBatch) {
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
                for (int i = 0; i < 2 * kBatch; ++i) wgmma<T, kRows>(acc[i % 2], parts[i], x.at(0, 16 * (first + i / 2)));
                wgmmaCommit();
                wgmmaWait<1>();
                if (first == 0) cursor.release(previous);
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
    static constexpr int kBatch = 2, kSpanSteps = kSteps / kEncoding.spans();
};

} // namespace infini::mixed
