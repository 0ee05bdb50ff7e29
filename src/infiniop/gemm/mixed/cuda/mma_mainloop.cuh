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
        const int pair = ownPair();
        const int rowsAt =
            seat.turn * kRows * kRowBytes + (kIsLone ? row / 4 * kTileBytes + (row / 2 % 2 * 4 + pack) * kPackBytes
                                                     : row * kSwizzleBytes + (pack ^ row) * kPackBytes);
#pragma unroll 1
        for (int chunk = seat.turn; chunk < tile.steps; chunk += blocking.turns) {
            const char *const stage = cursor.awaitFull();
            reader.open(stage + blocking.turns * kRows * kRowBytes, tile.firstStep + chunk);
            addChunk(acc, reader, kIsLone ? kRows : tile.count, [&](int r, int j) {
                const auto *const zeros = reinterpret_cast<const char *>(&cursor.control().zeros);
                if constexpr (kIsLone) return loadFragment<false>(j == pair ? stage + rowsAt : zeros);
                return loadFragment<false>(stage + (rowsAt ^ j % 2 * 64) + j / 2 * kTileBytes + r * kSwizzlePeriod);
            });
            __syncwarp();
            cursor.release(cursor.advance());
        }
        gatherSpans(acc);
    }

    // For kIsLone: the pair of steps for which the lane names x to ldmatrix, and not zeros.
    static INFINI_INLINE int ownPair() {
        const int row = threadIdx.x % 8, pack = threadIdx.x % 32 / 8;
        return row % 2 == (kSpans == 8 ? pack / 2 : 0) ? row / 2 : -1;
    }

    // After the last chunk.
    static INFINI_INLINE void gatherSpans(Accumulators<kRows> &acc) {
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
    static constexpr bool kMayFold = kCanFoldScales<T, Source> && !kIsLone;
    // In the units of the decoded weights.
    static constexpr U32 kMinusOnes = pairOfPower<T>(Decoder<T, Source>::kShrinkage == 1 ? 0 : -6) | kPairSigns;

public:
    // rowsAt(r, j) gives the j-th 32 elements of 8 rows.
    template <class RowsAt>
    static INFINI_INLINE void addChunk(Accumulators<kRows> &acc, const Reader &reader, int rows, RowsAt rowsAt) {
        if constexpr (kHasMinima && kIsLone) {
            addLoneWithMinima(acc, reader, rowsAt);
        } else if constexpr (kHasMinima) {
            addWithMinima(acc, reader, rows, rowsAt);
        } else if constexpr (kMayFold && !Source::kIsRepacked) {
            if (__any_sync(~0U, reader.hasLargeScales())) return addCodes<false>(acc, reader, rowsAt);
            addCodes<true>(acc, reader, rowsAt);
        } else {
            addCodes<kMayFold>(acc, reader, rowsAt);
        }
    }

    template <bool kFolds, class RowsAt>
    static INFINI_INLINE void addCodes(Accumulators<kRows> &acc, const Reader &reader, RowsAt rowsAt) {
        constexpr bool kScalesSums = kEncoding.groups > 0 && !kFolds;
        Codes<kEncoding.code> codes;
        Fragment x[kTiles];
        Accumulators<kRows> sums = {};
        // For the lane's even rows, or its odd ones.
        const auto addScaled = [&](const Terms &terms, int odd) {
            forEach([&](int p, int r, int i) {
                if (i % 2 != odd) return;
                float &own = acc[p][r][i];
                own = kScalesSums ? fmaf(sums[p][r][i], terms.scales[2 * p + i / 2], own) : own + sums[p][r][i];
                sums[p][r][i] = 0;
            });
        };
#pragma unroll
        for (int span = 0; span < kSpans; ++span) {
            const Terms terms = reader.termsAt(span);
            const Decoder<T, Source, kFolds> values(terms);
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
                }
            }
            if (kIsLone || (!kScalesSums && span + 1 < kSpans)) continue;
            addScaled(terms, 0);
            addScaled(terms, 1);
        }
        if constexpr (kIsLone) addScaled(reader.termsAt(ownColumn() * kSpans / 8), 0);
        if constexpr (kIsLone && kSpans == 8) addScaled(reader.termsAt(ownColumn() + 1), 1);
    }

    // The minima multiply each span's sum of x. That is a small GEMM too, in which each factor is two TF32.
    template <class RowsAt>
    static INFINI_INLINE void addWithMinima(Accumulators<kRows> &acc, const Reader &reader, int rows, RowsAt rowsAt) {
        static_assert(kSpans == 4);
        float totals[kTiles]; // Negated, of the span lane % 4 in the lane's row.
        U32 spoiled = 0;      // Bit 4 i + r is for row 8 r + i.
#pragma unroll
        for (int r = 0; r < kTiles; ++r) {
            Accumulator halves = {};
#pragma unroll
            for (int span = 0; span < kSpans; ++span) {
                const U32 chosen = ownRow() == 2 * span ? kMinusOnes : 0;
                multiplyAdd<T>(halves, rowsAt(r, span), chosen, chosen);
            }
            totals[r] = halves[0] + halves[2];
            spoiled |= (__ballot_sync(~0U, 8 * r + ownRow() < rows && !isfinite(totals[r])) & 0x11111111) << r;
        }
        volatile float before[8 * kTiles]; // In local memory, since it is hardly ever needed.
        if (spoiled != 0) forEach([&](int p, int r, int i) { before[8 * r + 4 * p + i] = acc[p][r][i]; });

        addCodes<false>(acc, reader, rowsAt);
        const auto headOf = [](float x) { return __uint_as_float(__float_as_uint(x) + 0x1000 & 0xFFFFE000); };
        const Terms terms = reader.termsAt(threadIdx.x % 4);
        forEach([&](int p, int r, int i) {
            const float upper = terms.minima[2 * p], lower = terms.minima[2 * p + 1];
            const float total = i == 0 ? headOf(totals[r]) : totals[r] - headOf(totals[r]);
            if (i < 2)
                multiplyAddTf32(acc[p][r], {headOf(upper), headOf(lower), upper - headOf(upper), lower - headOf(lower)},
                                {total, total});
        });
        const auto isSpoiled = [&](int r, int odd) { return (spoiled >> (4 * (ownColumn() + odd) + r) & 1) != 0; };
        if (spoiled != 0) mendInfinities(acc, before, isSpoiled, reader, rowsAt);
    }

    // A lane has only one span's sums to correct.
    template <class RowsAt>
    static INFINI_INLINE void addLoneWithMinima(Accumulators<kRows> &acc, const Reader &reader, RowsAt rowsAt) {
        float before[8];
        forEach([&](int p, int /*r*/, int i) { before[4 * p + i] = acc[p][0][i]; });
        Accumulator total = {};
        addCodes<false>(acc, reader, [&](int r, int j) {
            const Fragment x = rowsAt(r, j), minusOnes{{kMinusOnes, kMinusOnes, kMinusOnes, kMinusOnes}};
            multiplyAdd<T>(total, minusOnes, x.parts[0], x.parts[1]);
            multiplyAdd<T>(total, minusOnes, x.parts[2], x.parts[3]);
            return x;
        });
        const Terms terms = reader.termsAt(threadIdx.x % 4);
#pragma unroll
        for (int c = 0; c < 4; ++c)
            acc[c / 2][0][c % 2 * 2] = fmaf(total[0], terms.minima[c], acc[c / 2][0][c % 2 * 2]);
        const auto isSpoiled = [&](int /*r*/, int odd) { return odd == 0 && !isfinite(total[0]); };
        if (__any_sync(~0U, isSpoiled(0, 0))) mendInfinities(acc, before, isSpoiled, reader, rowsAt);
    }

private:
    // An infinite input has made its row's two terms cancel. Such a row takes the chunk again, with whole weights.
    template <class Float, class IsSpoiled, class RowsAt>
    static INFINI_INLINE void mendInfinities(Accumulators<kRows> &acc, const Float *before, IsSpoiled isSpoiled,
                                             const Reader &reader, RowsAt rowsAt) {
        Accumulators<kRows> sums = {};
#pragma unroll 1
        for (int j = 0; j < kSteps / 2; ++j) {
            const Dequantizer<T, Source> weights(reader.termsAt(2 * j / kSpanSteps));
            const auto codes = reader.codesAt(j);
#pragma unroll
            for (int i = 0; i < 4 * kTiles; ++i) {
                const int s = i % 2, p = i / 2 % 2, r = i / 4;
                const Fragment x = rowsAt(r, j);
                multiplyAdd<T>(sums[p][r], weights.fragmentAt(codes, s, p), x.parts[2 * s], x.parts[2 * s + 1]);
            }
        }
        forEach([&](int p, int r, int i) {
            if (isSpoiled(r, i % 2)) acc[p][r][i] = before[8 * r + 4 * p + i] + sums[p][r][i];
        });
    }

    template <class Visit> static INFINI_INLINE void forEach(Visit visit) {
#pragma unroll
        for (int i = 0; i < 8 * kTiles; ++i) visit(i / 4 % 2, i / 8, i % 4);
    }
};

} // namespace infini::mixed
