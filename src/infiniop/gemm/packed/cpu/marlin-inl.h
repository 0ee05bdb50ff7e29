// Common Marlin times rows of BF16, with AMX or AVX-512's instruction for pairs. Codes less their zero points are
// exact in BF16, and the scales multiply the sums.
#if defined(INFINI_PACKED_MARLIN_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_PACKED_MARLIN_INL_H
#undef INFINI_PACKED_MARLIN_INL_H
#else
#define INFINI_PACKED_MARLIN_INL_H
#endif

#include "infiniop/devices/cpu/amx.h"
#include "infiniop/devices/cpu/panel-inl.h"
#include "infiniop/gemm/packed/cpu/kernels.h"

#include <bit>
#include <numeric>

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE::marlin {

// A tile's column 16 s + 8 u + c, where c = 4 half + b, is lane 4 b + s of vector 2 half + u. The grouped scales have
// that order, with u as the half of a word.
constexpr int placeOfColumn(int n) { return n / 64 * 64 + (n % 8 / 4 * 2 + n / 8 % 2) * 16 + n % 4 * 4 + n % 64 / 16; }

using V = Vec<float>;
inline constexpr int kVectors = 4, kRows = 4, kLongestRun = 128;

// The BF16 of each integer of 5 bits.
inline constexpr auto kIntegers = [] {
    std::array<uint16_t, 32> table{};
    for (int i = 0; i < 32; ++i) table[i] = std::bit_cast<uint32_t>(static_cast<float>((i ^ 16) - 16)) >> 16;
    return table;
}();

// For a half of a tile, from its four words of zero points. A lane's bytes are those of u = 0, 1, 0, 1, like its codes.
HWY_INLINE __m512i spreadZeros(const void *words) {
    const __m512i ofColumn =
        _mm512_permutexvar_epi32(_mm512_setr_epi32(0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3),
                                 _mm512_castsi128_si512(_mm_loadu_si128(static_cast<const __m128i *>(words))));
    const __m512i fields =
        _mm512_and_si512(_mm512_srlv_epi32(ofColumn, _mm512_setr4_epi32(0, 4, 8, 12)), _mm512_set1_epi16(15));
    return _mm512_shuffle_epi8(fields, _mm512_setr4_epi32(0x02000200, 0x06040604, 0x0A080A08, 0x0E0C0E0C));
}

// Writes two of the vectors of the 8 lines that a tile makes. Its words are in the order c, q, s, and a line has one q.
HWY_INLINE void expandHalf(float *lines, const uint32_t *words, __m512i zeros) {
    const __m512i table = _mm512_loadu_si512(kIntegers.data());
    const auto ofColumn = [&](int b) HWY_ATTR { return _mm512_loadu_si512(words + 16 * b); };
    const __m512i lower[] = {_mm512_shuffle_i32x4(ofColumn(0), ofColumn(1), 0x44),
                             _mm512_shuffle_i32x4(ofColumn(2), ofColumn(3), 0x44)};
    const __m512i upper[] = {_mm512_shuffle_i32x4(ofColumn(0), ofColumn(1), 0xEE),
                             _mm512_shuffle_i32x4(ofColumn(2), ofColumn(3), 0xEE)};
    const __m512i ofPair[] = {
        _mm512_shuffle_i32x4(lower[0], lower[1], 0x88), _mm512_shuffle_i32x4(lower[0], lower[1], 0xDD),
        _mm512_shuffle_i32x4(upper[0], upper[1], 0x88), _mm512_shuffle_i32x4(upper[0], upper[1], 0xDD)};
#pragma GCC unroll 8
    for (int line = 0; line < 8; ++line) {
        const __m512i fields = line < 4 ? ofPair[line % 4] : _mm512_srli_epi16(ofPair[line % 4], 4);
        const __m512i values = _mm512_sub_epi8(_mm512_and_si512(fields, _mm512_set1_epi8(15)), zeros);
        float *pairs = lines + line * kVectors * V::kLanes;
        _mm512_store_si512(pairs, _mm512_permutexvar_epi16(values, table));
        _mm512_store_si512(pairs + V::kLanes, _mm512_permutexvar_epi16(_mm512_srli_epi16(values, 8), table));
    }
}

HWY_INLINE V scalesOfVector(const uint16_t *scales, int v) {
    const __m512i both = _mm512_loadu_si512(scales + v / 2 * 32);
    return hn::Vec<V::Tag>{_mm512_castsi512_ps(v % 2 == 0 ? _mm512_slli_epi32(both, 16)
                                                          : _mm512_and_si512(both, _mm512_set1_epi32(-0x10000)))};
}

// Adds the scaled sums of the run from k on to kRows rows of accumulators, of which x has `count`.
HWY_INLINE void addRun(float *acc, const void *const *rows, int count, int64_t k, const float *panel, int steps,
                       const uint16_t *scales) {
    const char *x[kRows];
    for (int r = 0; r < kRows; ++r) x[r] = static_cast<const char *>(rows[std::min(r, count - 1)]) + 2 * k;
    V sums[kRows][kVectors] = {};
#pragma GCC unroll 2
    for (int64_t step = 0; step < steps; ++step) {
        V line[kVectors];
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v, panel += V::kLanes) line[v] = loadVec<V>(panel);
#pragma GCC unroll 4
        for (int r = 0; r < kRows; ++r) {
            float pair = 0;
            std::memcpy(&pair, x[r] + step * sizeof(pair), sizeof(pair));
#pragma GCC unroll 4
            for (int v = 0; v < kVectors; ++v) sums[r][v] = multiplyAdd<true>(V(pair), line[v], sums[r][v]);
        }
    }
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
        const V scale = scalesOfVector(scales, v);
#pragma GCC unroll 4
        for (int r = 0; r < kRows; ++r) {
            float *place = acc + r * packed::kWidestRegion + v * V::kLanes;
            storeVec(fma(sums[r][v], scale, loadVec<V>(place)), place);
        }
    }
}

// The same for a tile's rows, which are first brought together.
HWY_INLINE void addRun(const AmxTiles &tiles, float *acc, const void *const *rows, int count, int64_t k,
                       const float *panel, int steps, const uint16_t *scales) {
    HWY_ALIGN float x[AmxTiles::kSide][kLongestRun / 2], sums[AmxTiles::kSide][kVectors * V::kLanes];
    for (int r = 0; r < count; ++r) {
        for (int step = 0; step < steps; step += V::kLanes)
            _mm512_store_si512(x[r] + step, _mm512_loadu_si512(advance(rows[r], 2 * k + step * sizeOf(kF32))));
    }
    tiles.multiplyPairs({.acc = sums,
                         .accPitch = sizeof(sums[0]),
                         .a = {x, sizeof(x[0])},
                         .b = {panel, sizeof(sums[0])},
                         .rows = count,
                         .columns = std::ssize(sums[0]),
                         .steps = steps});
    for (int v = 0; v < kVectors; ++v) {
        const V scale = scalesOfVector(scales, v);
        for (int r = 0; r < count; ++r) {
            float *place = acc + r * packed::kWidestRegion + v * V::kLanes;
            storeVec(fma(loadVec<V>(sums[r] + v * V::kLanes), scale, loadVec<V>(place)), place);
        }
    }
}

// The accumulators have room for whole tiles of kRows.
HWY_FLATTEN inline void multiplyPairs(float *acc, const void *const *rows, int count, const packed::Region &region,
                                      bool usesAmx) {
    const AmxTiles tiles(usesAmx);
    const int height = usesAmx ? AmxTiles::kSide : kRows;
    using packed::kWidestRegion;
    const packed::Format &f = region.format;
    const int run = std::gcd(f.groupSize, kLongestRun);
    const int64_t tilePitch = int64_t{2} * f.columns;
    const auto *allScales = static_cast<const uint16_t *>(region.weights.scales);
    HWY_ALIGN float panel[kLongestRun / 2 * kVectors * V::kLanes];
    uint16_t ofChannels[kWidestRegion];
    for (int n = 0; n < region.width && f.groups == 1; ++n)
        ofChannels[packed::groupedPlace(n)] = allScales[packed::channelPlace(region.n + n)];
    for (int r = 0; r < roundUp(count, kRows); ++r) std::fill_n(acc + r * kWidestRegion, region.width, 0.0F);

    for (int k = 0; k < f.sizeK; k += run) {
        const int64_t ofGroup = int64_t{k / f.groupSize} * f.columns + region.n;
        const uint16_t *scales = f.groups == 1 ? ofChannels : allScales + ofGroup;
        prefetchSpan(allScales + ofGroup + f.columns, region.width);
        for (int n = 0; n < region.width; n += 64) {
            const uint32_t *words =
                static_cast<const uint32_t *>(region.weights.codes) + f.fieldOf(k, region.n + n) / 8;
            for (int half = 0; half < 2; ++half) {
                const __m512i zeros = region.weights.zeros != nullptr
                                          ? spreadZeros(advance(region.weights.zeros, (ofGroup + n) / 2 + 16 * half))
                                          : _mm512_set1_epi8(static_cast<char>(f.zero));
                for (int tile = 0; tile < run / 16; ++tile)
                    expandHalf(panel + (8 * kVectors * tile + 2 * half) * V::kLanes,
                               words + tile * tilePitch + 64 * half, zeros);
            }
            // The next run's codes are fetched a part at a time, between the tiles of rows.
            for (int top = 0, fetched = 0; top < count; top += height) {
                for (const int end = std::min(run / 16 * (top + height) / count, run / 16); fetched < end; ++fetched)
                    prefetchSpan(words + (run / 16 + fetched) * tilePitch, 128);
                float *sums = acc + top * kWidestRegion + n;
                const int present = std::min(height, count - top);
                usesAmx ? addRun(tiles, sums, rows + top, present, k, panel, run / 2, scales + n)
                        : addRun(sums, rows + top, present, k, panel, run / 2, scales + n);
            }
        }
    }
    for (float *row = acc; row < acc + count * kWidestRegion; row += kWidestRegion) {
        std::copy_n(row, region.width, panel);
        for (int n = 0; n < region.width; ++n) row[n] = panel[placeOfColumn(n)];
    }
}

} // namespace infini::cpu::HWY_NAMESPACE::marlin
HWY_AFTER_NAMESPACE();
#else
namespace infini::cpu::HWY_NAMESPACE::marlin {
inline constexpr std::nullptr_t multiplyPairs = nullptr; // NOLINT(readability-identifier-naming)
} // namespace infini::cpu::HWY_NAMESPACE::marlin
#endif

#endif
