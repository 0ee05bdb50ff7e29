// What a consumer warp does for a tile, with mma. The codes' own values are multiplied, and each span's sums are
// scaled: no weight is rounded, and with few rows there are fewer sums than weights.
#pragma once

#include "infiniop/gemm/mixed/cuda/decode.cuh"
#include "infiniop/gemm/mixed/cuda/schedule.cuh"

namespace infini::mixed {

// kIsLone is for one row and four spans or more. Each span's part of x then stands in another of mma's 8 rows, with
// zeros elsewhere. The spans' sums thus end up in different lanes, and each lane scales only its own.
template <class T, int kRows, class Source, bool kIsLone> class MmaMainloop {
public:
    using Reader = typename Source::Reader;

    static INFINI_INLINE void run(Accumulators<kRows> &acc, Reader &reader, Cursor &cursor, const Blocking &blocking,
                                  const Tile &tile, Seat seat) {
        // A lane names a row of ldmatrix's, and one of the four packs in a pair of steps.
        const int row = threadIdx.x % 8, pack = threadIdx.x % 32 / 8;
        const int ownPair = row % 2 == (kSpans == 8 ? pack / 2 : 0) ? row / 2 : -1;
        const int rowsAt =
            seat.turn * kRows * kRowBytes + (kIsLone ? row / 4 * kTileBytes + (row / 2 % 2 * 4 + pack) * kPackBytes
                                                     : row * kSwizzleBytes + (pack ^ row) * kPackBytes);
#pragma unroll 1
        for (int chunk = seat.turn; chunk < tile.steps; chunk += blocking.turns) {
            const char *const stage = cursor.awaitFull();
            reader.open(stage + blocking.turns * kRows * kRowBytes, tile.firstStep + chunk);
            addChunk(acc, reader, kIsLone ? kRows : tile.count, [&](int r, int j) {
                const auto *const zeros = reinterpret_cast<const char *>(&cursor.control().zeros);
                if constexpr (kIsLone) return loadFragment<false>(j == ownPair ? stage + rowsAt : zeros);
                return loadFragment<false>(stage + (rowsAt ^ j % 2 * 64) + j / 2 * kTileBytes + r * kSwizzlePeriod);
            });
            __syncwarp();
            cursor.release(cursor.advance());
        }
#pragma unroll
        for (int c = 0; c < 4 && kIsLone; ++c) {
            float *const two = acc[c / 2][0] + c % 2 * 2;
            two[0] = reduceLanes<4>(two[0] + two[1], Plus());
        }
    }

private:
    static constexpr Encoding kEncoding = Source::kEncoding;
    static constexpr int kTiles = kRows / 8, kTileBytes = kRows * kSwizzleBytes;
    static constexpr int kSpans = kEncoding.spans(), kSpanSteps = kSteps / kSpans;
    static constexpr bool kHasMinima = kEncoding.offset == Offset::kMinimum;
    using Values = Decoder<T, Source, !kIsLone>;
    static constexpr bool kScalesSums = kEncoding.groups > 0 && !Values::kScales;

    struct Sums {
        Accumulators<kRows> ofCodes;
        Accumulator ofRows[kTiles]; // Of x itself, for the minima.
    };

    // rowsAt(r, j) gives the j-th 32 elements of 8 rows.
    template <class RowsAt>
    static INFINI_INLINE void addChunk(Accumulators<kRows> &acc, const Reader &reader, int rows, RowsAt rowsAt) {
        Accumulators<kRows> before;
        float totals[kTiles][2] = {};
        forEach([&](int p, int r, int i) { before[p][r][i] = acc[p][r][i]; });
        Codes<kEncoding.code> codes;
        Fragment x[kTiles];
        Sums sums{};
        // For the lane's even rows, or its odd ones.
        const auto addScaled = [&](const Terms &terms, int odd) {
            forEach([&](int p, int r, int i) {
                float &own = acc[p][r][i];
                const float sum = sums.ofCodes[p][r][i];
                if (i % 2 != odd) return;
                own = kScalesSums ? fmaf(sum, terms.scales[2 * p + i / 2], own) : own + sum;
                if constexpr (kHasMinima) own = fmaf(sums.ofRows[r][odd], -terms.minima[2 * p + i / 2], own);
                if (p == 0 && i < 2) totals[r][odd] += sums.ofRows[r][odd];
            });
        };
#pragma unroll
        for (int span = 0; span < kSpans; ++span) {
            const Terms terms = reader.termsAt(span);
            const Values values(terms);
#pragma unroll
            for (int step = span * kSpanSteps; step < (span + 1) * kSpanSteps; ++step) {
                const int s = step % 2;
                if (s == 0) codes = reader.codesAt(step / 2);
                const Fragment parts[] = {values.fragmentAt(codes, s, 0), values.fragmentAt(codes, s, 1)};
#pragma unroll
                for (int r = 0; r < kTiles; ++r) {
                    if (s == 0) x[r] = rowsAt(r, step / 2);
                    const U32 left = x[r].parts[2 * s], right = x[r].parts[2 * s + 1];
                    multiplyAdd<T>(sums.ofCodes[0][r], parts[0], left, right);
                    multiplyAdd<T>(sums.ofCodes[1][r], parts[1], left, right);
                    constexpr U32 kOnes = pairOfPower<T>(Values::kShrinkage == 1 ? 0 : -6);
                    if constexpr (kHasMinima)
                        multiplyAdd<T>(sums.ofRows[r], {{kOnes, kOnes, kOnes, kOnes}}, left, right);
                }
            }
            if (kIsLone || (!kScalesSums && span + 1 < kSpans)) continue;
            addScaled(terms, 0);
            addScaled(terms, 1);
            sums = {};
        }
        if constexpr (kIsLone) addScaled(reader.termsAt(ownColumn() * kSpans / 8), 0);
        if constexpr (kIsLone && kSpans == 8) addScaled(reader.termsAt(ownColumn() + 1), 1);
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

} // namespace infini::mixed
