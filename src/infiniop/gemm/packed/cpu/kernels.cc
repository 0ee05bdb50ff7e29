#include "infiniop/gemm/packed/cpu/kernels.h"

#include "infiniop/devices/cpu/stream.h"

#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/gemm/packed/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "infiniop/devices/cpu/math-inl.h"
#include "infiniop/gemm/packed/cpu/decode-inl.h"
#include "infiniop/gemm/packed/cpu/marlin-inl.h"
#include "infiniop/gemm/packed/cpu/repack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using namespace packed;
using V = Vec<float>;
using Quad = hn::Full128<float>;

#include "infiniop/gemm/packed/formulas-device.h"

HWY_FLATTEN void decode(float *lines, int64_t pitch, const Region &region) {
    if (region.format.packing == Packing::kMxfp4) return decodeMxfp4(lines, pitch, region);
    RowDecoder decoder(region);
    for (int k = 0; k < region.sizeK; ++k) decoder.decode(lines + k * pitch, region.k + k);
}

// The 16 words that a tile has for a column of each eight are four for each pair of rows. So for each place that a row
// has in a word there are 16 floats, each element of x four times. The sums of each 32 elements follow all those.
void spreadRow(float *spread, const float *x, int sizeK) {
    for (int k = 0; k < sizeK; ++k)
        hn::StoreU(hn::Set(Quad(), x[k]), Quad(), spread + k / 16 * 64 + (k % 2 * 2 + k / 8 % 2) * 16 + k % 8 / 2 * 4);
    for (int k = 0; k < sizeK; k += 32) {
        V sum(0);
        for (int i = 0; i < 32; i += V::kLanes) sum = sum + loadVec<V>(x + k + i);
        spread[int64_t{4} * sizeK + k / 32] = firstLane(sumOfLanes(sum));
    }
}

// The sums of code * x over some tiles, in the order of the grouped scales. Codes are masked where they lie, and the
// sums are scaled down afterwards.
HWY_INLINE void dotCodes(float *acc, const uint32_t *words, int64_t tilePitch, const float *spread, int tiles,
                         int64_t ahead) {
    const hn::ScalableTag<uint32_t> tag;
    for (int column = 0; column < 8; ++column, words += 16) {
        V ofPlace[8]{};
        for (int tile = 0; tile < tiles; ++tile) {
            prefetchLine<kToSecondLevel>(words + tile * tilePitch + ahead);
#pragma GCC unroll 4
            for (int i = 0; i < 16; i += V::kLanes) {
                const auto low = hn::LoadU(tag, words + tile * tilePitch + i);
                const auto high = hn::ShiftRight<16>(low);
#pragma GCC unroll 8
                for (int t = 0; t < 8; ++t) {
                    const V x = loadVec<V>(spread + 64 * tile + (t / 4 * 2 + t % 2) * 16 + i);
                    ofPlace[t] = fma(V(lowBits(t < 4 ? low : high, 15U << t % 4 * 4)), x, ofPlace[t]);
                }
            }
        }
        const auto total = [&](int t) HWY_ATTR {
            return fma(ofPlace[t + 1] + ofPlace[t + 5], V(0x1p-4), ofPlace[t] + ofPlace[t + 4]);
        };
        const auto left = foldedTo128(V::Tag(), total(0).raw);
        const auto right = foldedTo128(V::Tag(), (total(2) * V(0x1p-8)).raw);
        hn::StoreU(hn::InterleaveLower(Quad(), left, right), Quad(), acc + 8 * column);
        hn::StoreU(hn::InterleaveUpper(Quad(), left, right), Quad(), acc + 8 * column + 4);
    }
}

HWY_FLATTEN void multiplySpread(float *acc, const float *spread, int rows, const Region &region) {
    const Format &f = region.format;
    const int run = std::gcd(f.groupSize, 128);
    const int64_t tilePitch = int64_t{2} * f.columns;
    HWY_ALIGN float scales[kWidestRegion], zeros[kWidestRegion], dots[kWidestRegion];
    std::fill_n(zeros, region.width, static_cast<float>(f.zero));
    for (int n = 0; n < region.width && f.groups == 1; ++n)
        scales[groupedPlace(n)] = f.scaleAt(region.weights, 0, region.n + n);
    for (int r = 0; r < rows; ++r) std::fill_n(acc + r * kWidestRegion, region.width, 0.0F);

    for (int k = 0; k < f.sizeK; k += run) {
        const int64_t ofGroup = int64_t{k / f.groupSize} * f.columns + region.n;
        if (f.groups > 1) {
            widenReals(scales, region.weights.scales, ofGroup, f.scales.type, region.width);
            prefetchSpan(static_cast<const uint16_t *>(region.weights.scales) + ofGroup + f.columns, region.width);
        }
        if (region.weights.zeros != nullptr)
            unpackCodes(zeros, advance(region.weights.zeros, ofGroup / 2), region.width / 8, kInterleaved);
        const uint32_t *words = static_cast<const uint32_t *>(region.weights.codes) + f.fieldOf(k, region.n) / 8;
        for (int r = 0; r < rows; ++r) {
            const float *row = spread + r * spreadSize(f.sizeK);
            for (int n = 0; n < region.width; n += 64)
                dotCodes(dots + n, words + 2 * n, tilePitch, row + 4 * k, run / 16, run / 16 * tilePitch);
            const float *parts = row + int64_t{4} * f.sizeK + k / 32;
            const V ofX(std::accumulate(parts, parts + run / 32, 0.0F));
            for (int n = 0; n < region.width; n += V::kLanes) {
                float *sum = acc + r * kWidestRegion + n;
                storeVec(fma(fma(-ofX, loadVec<V>(zeros + n), loadVec<V>(dots + n)), loadVec<V>(scales + n),
                             loadVec<V>(sum)),
                         sum);
            }
        }
    }
    for (int r = 0; r < rows; ++r) {
        std::copy_n(acc + r * kWidestRegion, region.width, dots);
        for (int n = 0; n < region.width; ++n) acc[r * kWidestRegion + n] = dots[groupedPlace(n)];
    }
}

template <int kRows> HWY_INLINE void dotBytes(float *acc, const void *const *rows, const Region &region) {
    constexpr int kColumns = 4;
    const hn::ScalableTag<int16_t> shorts;
    const hn::ScalableTag<int32_t> ints;
    const int lanes = static_cast<int>(hn::Lanes(shorts));
    const auto widened = [&](const void *bytes, int k) HWY_ATTR {
        return hn::PromoteTo(shorts,
                             hn::LoadU(hn::Rebind<int8_t, decltype(shorts)>(), static_cast<const int8_t *>(bytes) + k));
    };
    for (int first = 0; first < region.width; first += kColumns) {
        const int8_t *columns[kColumns];
        for (int c = 0; c < kColumns; ++c)
            columns[c] = static_cast<const int8_t *>(region.weights.codes) +
                         (region.n + std::min(first + c, region.width - 1)) * region.format.columnStride;
        Vec<int32_t> totals[kRows][kColumns][2] = {};
        int k = 0;
        for (; k + lanes <= region.sizeK; k += lanes) {
#pragma GCC unroll 4
            for (int c = 0; c < kColumns; ++c) {
                const auto column = widened(columns[c], k);
#pragma GCC unroll 4
                for (int r = 0; r < kRows; ++r)
                    totals[r][c][0] = hn::ReorderWidenMulAccumulate(ints, widened(rows[r], k), column,
                                                                    totals[r][c][0].raw, totals[r][c][1].raw);
            }
        }
#pragma GCC unroll 16
        for (int i = 0; i < kRows * kColumns; ++i) {
            const int r = i / kColumns, c = i % kColumns;
            const auto *row = static_cast<const int8_t *>(rows[r]);
            const int32_t whole = firstLane(sumOfLanes(totals[r][c][0] + totals[r][c][1]));
            acc[r * kWidestRegion + first + c] =
                static_cast<float>(std::inner_product(row + k, row + region.sizeK, columns[c] + k, whole));
        }
    }
}

HWY_FLATTEN void multiplyBytes(float *acc, const void *const *rows, int count, const Region &region) {
    int r = 0;
    for (; r + 3 <= count; r += 3) dotBytes<3>(acc + r * kWidestRegion, rows + r, region);
    for (; r < count; ++r) dotBytes<1>(acc + r * kWidestRegion, rows + r, region);
}

template <class T> HWY_FLATTEN void epilogue(void *y, const EpilogueRow &f) {
    const int projections = projectionsOf(f.activation);
    HWY_ALIGN float values[kWidestRegion];
    for (int n = 0; n < f.width; n += V::kLanes) {
        const auto valueOf = [&](int projection) HWY_ATTR {
            const int at = projection * kWidestRegion + n;
            return loadVec<V>(f.acc + projection * f.accApart + n) * V(f.rowScale) * loadVec<V>(f.columnScales + at) +
                   loadVec<V>(f.biases + at);
        };
        storeVec(activated(f.activation, valueOf(0), valueOf(projections - 1)), values + n);
    }
    convertSpan(static_cast<T *>(y), values, f.width);
}

template <class T> HWY_FLATTEN void narrow(void *output, const float *values, int64_t count, bool stream) {
    T *y = static_cast<T *>(output);
    forEachOutputBlock<V>(y, count, stream && paysToStream(y, count * sizeof(T)),
                          [&](const auto &position, bool streaming)
                              HWY_ATTR { position.store(position.load(values), y, streaming); });
}

CpuKernels packedKernels(Dtype dtype) {
    return withFloatUpTo32(dtype, []<class T>() {
        return CpuKernels{&decode,        &spreadRow,   &multiplySpread, marlin::multiplyPairs,
                          &multiplyBytes, &repackTiles, &epilogue<T>,    &narrow<T>};
    });
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

packed::CpuKernels packed::kernelsFor(cpu::Isa isa, Dtype dtype) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, packedKernels)(dtype);
}

} // namespace infini
#endif
