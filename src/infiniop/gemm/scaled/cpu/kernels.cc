#include "infiniop/gemm/scaled/cpu/kernels.h"

#include "infiniop/devices/cpu/amx.h"
#include "infiniop/gemm/scaled/scaled.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/gemm/scaled/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "infiniop/devices/cpu/panel-inl.h"
#include "infiniop/devices/cpu/transpose-inl.h"
#include "infiniop/gemm/quantize/cpu/f8-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using namespace scaled;
using V = Vec<float>;
using f8::Int32s;

constexpr int kTileColumns = PanelTile::kRows;
// AMX multiplies two tiles of columns by two of rows.
constexpr int kAmxSide = 2 * AmxTiles::kSide;
template <bool kAmx> constexpr int kStagedColumns = kAmx ? kAmxSide : kTileColumns;
template <bool kAmx> constexpr int kPanelRows = kAmx ? kAmxSide : kPanelWidth;
// So many steps of the tallest block stay in the second-level cache. Staged lines are an odd number of cache lines
// apart.
constexpr int64_t kChunkSteps = 256, kStagedPitch = kChunkSteps + 16;
static_assert(kBlockRows % kPanelWidth == 0 && kBlockColumns % kTileColumns == 0 && kChunkSteps % kScaleBlock == 0);
static_assert(kBlockRows % kAmxSide == 0 && kBlockColumns % kAmxSide == 0);

template <class T> HWY_FLATTEN void stageFloats(float *lanes, const void *elements, int64_t count) {
    convertSpan(lanes, static_cast<const T *>(elements), count);
}

HWY_FLATTEN void stageFloatsOfF8(float *lanes, const void *codes, int64_t count) {
    f8::decodeSpan(lanes, static_cast<const int8_t *>(codes), count);
}

#if HWY_TARGET == HWY_AVX3
// Calls store(offset, bytes) for each kWidth bytes, with zeros after the last.
template <int kWidth, class Store> HWY_INLINE void forEachVector(const void *from, int64_t bytes, const Store &store) {
    const hn::FixedTag<int8_t, kWidth> tag;
    const auto *source = static_cast<const int8_t *>(from);
    int64_t i = 0;
#pragma GCC unroll 2
    for (; i + kWidth <= bytes; i += kWidth) store(i, hn::LoadU(tag, source + i));
    if (i < bytes) store(i, hn::MaskedLoad(hn::FirstN(tag, bytes - i), tag, source + i));
}

template <int kBytes, int8_t kFlipped = 0> HWY_FLATTEN void stageBytes(float *lanes, const void *from, int64_t count) {
    const hn::ScalableTag<int8_t> tag;
    forEachVector<kCacheLine>(from, count * kBytes, [&](int64_t at, auto bytes) HWY_ATTR {
        hn::Store(hn::Xor(bytes, hn::Set(tag, kFlipped)), tag, reinterpret_cast<int8_t *>(lanes) + at);
    });
}

// BF16 holds every code exactly. A table has those that are not normal: NaN, 0 and the subnormals.
HWY_FLATTEN void stagePairsOfF8(float *lanes, const void *codes, int64_t count) {
    HWY_ALIGN static constexpr uint16_t kSpecial[32] = {0x7FC0, 0,      0x3B00, 0x3B80, 0x3BC0,
                                                        0x3C00, 0x3C20, 0x3C40, 0x3C60};
    const f8::Int16s tag;
    const auto number = [&](int value) HWY_ATTR { return hn::Set(tag, static_cast<int16_t>(value)); };
    const __m512i special = _mm512_load_si512(kSpecial);
    forEachVector<f8::kBlock>(codes, count, [&](int64_t i, auto bytes) HWY_ATTR {
        const auto code = hn::PromoteTo(tag, bytes);
        const auto next = hn::And(hn::Add(code, number(1)), number(0x7F));
        const auto normal = hn::Add(hn::ShiftLeft<4>(next), number((120 << 7) - 16));
        const hn::Vec<f8::Int16s> magnitude{
            _mm512_mask_permutexvar_epi16(normal.raw, hn::Lt(next, number(9)).raw, next.raw, special)};
        hn::Store(hn::OrAnd(magnitude, code, number(0x8000)), tag, reinterpret_cast<int16_t *>(lanes) + i);
    });
}
#endif

template <Lane kLane> HWY_INLINE V addProducts(V weights, V x, V sums) {
    if constexpr (kLane == Lane::kQuadOfI8) {
        asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw.raw) : "v"(weights.raw.raw), "v"(x.raw.raw));
        return sums;
    } else {
        return multiplyAdd<kLane == Lane::kPairOfBF16>(weights, x, sums);
    }
}

// As transposeTile. With AMX that would take as long as the products, so for the lanes that it multiplies, this moves
// whole cache lines. Both counts are then rounded up to a vector.
template <Lane kLane>
HWY_INLINE void transposeLanes(float *dst, int64_t dstPitch, const float *src, int64_t srcPitch, int64_t rows,
                               int64_t columns) {
    if constexpr (kLane == Lane::kF32) return transposeTile(dst, dstPitch, src, srcPitch, rows, columns);
#if HWY_TARGET == HWY_AVX3
    const __m512i lower = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i upper = _mm512_add_epi32(lower, _mm512_set1_epi32(8));
    for (int64_t c = 0; c < columns; c += 16) {
        for (int64_t r = 0; r < rows; r += 16) {
            __m512 lines[5][16]; // Before and after each round of interleaving.
#pragma GCC unroll 16
            for (int i = 0; i < 16; ++i) lines[0][i] = _mm512_loadu_ps(src + (r + i) * srcPitch + c);
#pragma GCC unroll 32
            for (int n = 0; n < 32; ++n) {
                const int round = n / 8, i = n % 8;
                lines[round + 1][2 * i] = _mm512_permutex2var_ps(lines[round][i], lower, lines[round][i + 8]);
                lines[round + 1][2 * i + 1] = _mm512_permutex2var_ps(lines[round][i], upper, lines[round][i + 8]);
            }
#pragma GCC unroll 16
            for (int i = 0; i < 16; ++i) _mm512_storeu_ps(dst + (c + i) * dstPitch + r, lines[4][i]);
        }
    }
#endif
}

// Of a panel that starts at that row. The last may be narrower than the others.
template <bool kAmx> HWY_INLINE int64_t widthOfPanel(const Panels &panels, int64_t top) {
    return std::min<int64_t>(kPanelRows<kAmx>, roundUp(panels.count - top, V::kLanes));
}

template <Lane kLane, bool kAmx>
HWY_FLATTEN void pack(const CpuKernels &kernels, const Panels &panels, const void *const *rows) {
    constexpr int64_t kElements = elementsOf(kLane);
    const int64_t steps = stepsOf(kLane, panels.sizeK);
    HWY_ALIGN float staged[V::kLanes][kStagedPitch];
    for (int64_t row = 0; row < panels.count; row += V::kLanes) {
        const int64_t top = row - row % kPanelRows<kAmx>, width = widthOfPanel<kAmx>(panels, top);
        float *lines = panels.lines + top * steps + (row - top);
        const int64_t present = std::min<int64_t>(V::kLanes, panels.count - row);
        for (int64_t r = present; r < V::kLanes; ++r) std::fill_n(staged[r], std::min(steps, kChunkSteps), 0.0F);
        for (int64_t step = 0; step < steps; step += kChunkSteps) {
            const int64_t count = std::min(kChunkSteps * kElements, panels.sizeK - step * kElements);
            for (int64_t r = 0; r < present; ++r)
                kernels.stageX(staged[r], advance(rows[row + r], step * kElements * kernels.xBytes), count);
            transposeLanes<kLane>(lines + step * width, width, staged[0], kStagedPitch, V::kLanes,
                                  stepsOf(kLane, count));
        }
        if constexpr (kLane == Lane::kQuadOfI8) {
            const V ones(hn::BitCast(V::Tag(), hn::Set(Int32s(), 0x01010101)));
            V sums(0);
            for (int64_t step = 0; step < steps; ++step)
                sums = addProducts<kLane>(ones, loadVec<V>(lines + step * width), sums);
            hn::StoreU(hn::BitCast(Int32s(), sums.raw), Int32s(), panels.sums + row);
        }
    }
}

// Some steps that share their scales, of one panel and the staged columns.
struct TileJob {
    float *acc; // A line of kBlockRows for each column
    const float *panel, *staged;
    int64_t steps;
    bool isFirst, isLast;
    const float *rowScales, *columnScales;
    const int32_t *rowSums;
    const void *ahead; // The same steps of the columns that come next, as they are stored.
    int64_t aheadPitch, aheadStepBytes;
};

// Sums of I8 stay integers until the last step. They may wrap, and the weights' offset of 128 takes that back.
template <Lane kLane> HWY_INLINE void accumulate(const TileJob &job, V sum, int column, int row) {
    float *place = job.acc + column * kBlockRows + row;
    const auto withScales = [&](V x)
                                HWY_ATTR { return x * loadVec<V>(job.rowScales + row) * V(job.columnScales[column]); };
    if constexpr (kLane == Lane::kQuadOfI8) {
        const auto before = job.isFirst ? hn::Neg(hn::ShiftLeft<7>(hn::LoadU(Int32s(), job.rowSums + row)))
                                        : hn::BitCast(Int32s(), loadVec<V>(place).raw);
        const auto total = hn::Add(hn::BitCast(Int32s(), sum.raw), before);
        storeVec(job.isLast ? withScales(hn::ConvertTo(V::Tag(), total)) : V(hn::BitCast(V::Tag(), total)), place);
    } else {
        storeVec(job.isFirst ? withScales(sum) : withScales(sum) + loadVec<V>(place), place);
    }
}

template <Lane kLane, int kVectors> HWY_NOINLINE HWY_FLATTEN void multiplyTile(const TileJob &job) {
    constexpr int64_t kLineSteps = kCacheLine / sizeof(float);
    // A single vector would wait for its own results, so its even and odd steps have sums of their own.
    constexpr int kChains = kVectors == 1 && kLane != Lane::kQuadOfI8 ? 2 : 1;
    V sums[kChains][kTileColumns][kVectors] = {};
    const auto add = [&](int chain, int64_t step) HWY_ATTR {
        V line[kVectors];
#pragma GCC unroll 3
        for (int v = 0; v < kVectors; ++v) line[v] = loadVec<V>(job.panel + (step * kVectors + v) * V::kLanes);
#pragma GCC unroll 8
        for (int c = 0; c < kTileColumns; ++c) {
            const V weights(job.staged[c * kStagedPitch + step]);
#pragma GCC unroll 3
            for (int v = 0; v < kVectors; ++v)
                sums[chain][c][v] = addProducts<kLane>(weights, line[v], sums[chain][c][v]);
        }
    };
    const int64_t whole = job.steps / kChains * kChains;
    for (int64_t step = 0; step < whole;) {
#pragma GCC unroll 8
        for (int c = 0; c < kTileColumns; ++c)
            prefetchLine<kToSecondLevel>(advance(job.ahead, c * job.aheadPitch + step * job.aheadStepBytes));
        for (const int64_t end = std::min(step + kLineSteps, whole); step < end; step += kChains) {
            add(0, step);
            if constexpr (kChains == 2) add(1, step + 1);
        }
    }
    if (whole < job.steps) add(0, whole);
    const TileJob copy = job; // The stores might change the original.
#pragma GCC unroll 24
    for (int i = 0; i < kTileColumns * kVectors; ++i) {
        const int c = i / kVectors, v = i % kVectors;
        accumulate<kLane>(copy, kChains == 2 ? sums[0][c][v] + sums[kChains - 1][c][v] : sums[0][c][v], c,
                          v * V::kLanes);
    }
}

// The panels share the prefetches, so this one makes them for every `panels`-th column.
template <Lane kLane>
HWY_INLINE void multiplyByAmx(const AmxTiles &tiles, const TileJob job, int64_t columns, int64_t rows, int64_t panel,
                              int64_t panels) {
    HWY_ALIGN float sums[kAmxSide][kAmxSide];
    const AmxGemm gemm{.acc = sums,
                       .accPitch = sizeof(sums[0]),
                       .a = {job.staged, kStagedPitch * sizeof(float)},
                       .b = {job.panel, rows * sizeOf(kF32)},
                       .rows = columns,
                       .columns = rows,
                       .steps = job.steps};
    kLane == Lane::kQuadOfI8 ? tiles.multiplyBytes(gemm) : tiles.multiplyPairs(gemm);
    for (int64_t c = panel; c < kAmxSide; c += panels)
        prefetchSpan(static_cast<const char *>(job.ahead) + c * job.aheadPitch, job.steps * job.aheadStepBytes);
    for (int row = 0; row < rows; row += V::kLanes) {
        for (int c = 0; c < columns; ++c) accumulate<kLane>(job, loadVec<V>(sums[c] + row), c, row);
    }
}

// Where a tile of columns has a chunk of its steps.
struct Chunk {
    int64_t left, first;
};

template <Lane kLane, bool kAmx>
HWY_INLINE void multiplyChunk(const CpuKernels &kernels, HWY_MAYBE_UNUSED const AmxTiles &tiles, float *byColumns,
                              const Panels &x, const Columns &w, Chunk chunk, Chunk next) {
    constexpr int64_t kElements = elementsOf(kLane), kBlockSteps = kScaleBlock / kElements;
    const int64_t steps = stepsOf(kLane, w.sizeK), end = std::min(chunk.first + kChunkSteps, steps);
    const int64_t run = x.scaleStride != 0 || w.scaleStride != 0 ? kBlockSteps : kChunkSteps;
    const auto weightsAt = [&](int64_t column, int64_t step) {
        return advance(w.data, (column * w.pitch + step * kElements) * kernels.weightBytes);
    };
    const auto columnAt = [&](int c) { return std::min(chunk.left + c, w.count - 1); };
    const int64_t columns = kAmx && w.count - chunk.left <= AmxTiles::kSide ? AmxTiles::kSide : kStagedColumns<kAmx>;
    HWY_ALIGN float staged[kStagedColumns<kAmx>][kStagedPitch];
    for (int c = 0; c < columns; ++c)
        kernels.stageWeights(staged[c], weightsAt(columnAt(c), chunk.first),
                             std::min(end * kElements, w.sizeK) - chunk.first * kElements);
    for (int64_t step = chunk.first; step < end; step += run) {
        const int64_t block = step / kBlockSteps;
        float scales[kStagedColumns<kAmx>];
        for (int c = 0; c < columns; ++c) scales[c] = w.scales[columnAt(c)][block * w.scaleStride];
        for (int64_t top = 0; top < x.count; top += kPanelRows<kAmx>) {
            const int64_t width = widthOfPanel<kAmx>(x, top);
            const TileJob job{.acc = byColumns + chunk.left * kBlockRows + top,
                              .panel = x.lines + top * steps + step * width,
                              .staged = staged[0] + (step - chunk.first),
                              .steps = std::min(run, end - step),
                              .isFirst = step == 0,
                              .isLast = step + run >= steps,
                              .rowScales = x.scales + block * x.scaleStride + top,
                              .columnScales = scales,
                              .rowSums = x.sums + top,
                              .ahead = weightsAt(next.left, next.first + step - chunk.first),
                              .aheadPitch = w.pitch * kernels.weightBytes,
                              .aheadStepBytes = kElements * kernels.weightBytes};
            if constexpr (kAmx) {
                multiplyByAmx<kLane>(tiles, job, columns, width, top / kAmxSide, ceilDiv(x.count, kAmxSide));
            } else {
                constexpr void (*kTiles[])(const TileJob &) = {&multiplyTile<kLane, 1>, &multiplyTile<kLane, 2>,
                                                               &multiplyTile<kLane, 3>};
                kTiles[width / V::kLanes - 1](job);
            }
        }
    }
}

// A pass over the columns takes as many steps as keep the panels in the second-level cache. So with few rows, where
// reading the weights takes longest, they are read in long runs.
template <Lane kLane, bool kAmx>
HWY_FLATTEN void multiply(const CpuKernels &kernels, float *acc, float *byColumns, const Panels &x, const Columns &w) {
    constexpr int kColumns = kStagedColumns<kAmx>;
    const AmxTiles tiles(kAmx);
    const int64_t steps = stepsOf(kLane, w.sizeK);
    const int64_t passSteps = kBlockRows / roundUp(x.count, V::kLanes) * kChunkSteps;
    for (int64_t begin = 0; begin < steps; begin += passSteps) {
        const int64_t end = std::min(begin + passSteps, steps);
        for (int64_t left = 0; left < w.count; left += kColumns) {
            const Chunk after =
                left + kColumns >= w.count && end < steps ? Chunk{0, end} : Chunk{left + kColumns, begin};
            for (int64_t first = begin; first < end; first += kChunkSteps)
                multiplyChunk<kLane, kAmx>(kernels, tiles, byColumns, x, w, {left, first},
                                           first + kChunkSteps < end ? Chunk{left, first + kChunkSteps} : after);
        }
    }
    transposeLanes<kLane>(acc, kBlockColumns, byColumns, kBlockRows, w.count, x.count);
}

// Dot products with four columns at a time.
template <int kRows> HWY_INLINE void dotF8(float *acc, const float *x, int64_t xPitch, const Columns &w) {
    constexpr int kColumns = 4;
    for (int64_t left = 0; left < w.count; left += kColumns) {
        const int8_t *codes[kColumns];
        const float *scales[kColumns];
        for (int c = 0; c < kColumns; ++c) {
            const int64_t column = std::min(left + c, w.count - 1);
            codes[c] = static_cast<const int8_t *>(w.data) + column * w.pitch;
            scales[c] = w.scales[column];
        }
        V sums[kRows][kColumns] = {};
        const auto add = [&](int c, const int8_t *from, int64_t k) HWY_ATTR {
            const V scale(scales[c][k / kScaleBlock * w.scaleStride]);
            const Block<V> weights = f8::loadReduced(from);
#pragma GCC unroll 3
            for (int r = 0; r < kRows; ++r) {
                const Block<V> row = Whole<V>{k}.load(x + r * xPitch);
                sums[r][c] = fma(fma(row.first, weights.first, row.second * weights.second), scale, sums[r][c]);
            }
        };
        int64_t k = 0;
        for (; k + f8::kBlock <= w.sizeK; k += f8::kBlock) {
#pragma GCC unroll 4
            for (int c = 0; c < kColumns; ++c) {
                prefetchLine<kToFirstLevel>(codes[c] + kColumns * w.pitch + k);
                add(c, codes[c] + k, k);
            }
        }
        if (k < w.sizeK) {
            int8_t rest[kColumns][f8::kBlock] = {};
            for (int c = 0; c < kColumns; ++c) std::copy(codes[c] + k, codes[c] + w.sizeK, rest[c]);
#pragma GCC unroll 4
            for (int c = 0; c < kColumns; ++c) add(c, rest[c], k);
        }
#pragma GCC unroll 3
        for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
            for (int c = 0; c < kColumns; ++c) sums[r][c] = sums[r][c] * V(f8::kShortfall);
            storeFourSums(sums[r], acc + r * kBlockColumns + left);
        }
    }
}

HWY_FLATTEN void gemvF8(float *acc, const float *x, int64_t xPitch, int64_t rows, const Columns &weights) {
    if (rows == 1) return dotF8<1>(acc, x, xPitch, weights);
    if (rows == 2) return dotF8<2>(acc, x, xPitch, weights);
    dotF8<3>(acc, x, xPitch, weights);
}

CpuKernels scaledKernels(HWY_MAYBE_UNUSED Lane lane, Dtype x, Dtype weights, bool usesAmx) {
    const auto of = [&]<Lane kLane>(Stage ofX, Stage ofWeights) {
        constexpr bool kMayUseAmx = kLane != Lane::kF32;
        return CpuKernels{ofX,
                          ofWeights,
                          sizeOf(x),
                          sizeOf(weights),
                          usesAmx ? &pack<kLane, kMayUseAmx> : &pack<kLane, false>,
                          usesAmx ? &multiply<kLane, kMayUseAmx> : &multiply<kLane, false>,
                          &gemvF8};
    };
#if HWY_TARGET == HWY_AVX3
    // The instructions take one side as unsigned.
    if (lane == Lane::kQuadOfI8) return of.operator()<Lane::kQuadOfI8>(&stageBytes<1>, &stageBytes<1, -128>);
    const auto toPairs = [](Dtype dtype) { return dtype == kBF16 ? &stageBytes<2> : &stagePairsOfF8; };
    if (lane == Lane::kPairOfBF16) return of.operator()<Lane::kPairOfBF16>(toPairs(x), toPairs(weights));
#endif
    const auto toFloats = [](Dtype dtype) {
        if (dtype == INFINI_DTYPE_F8) return &stageFloatsOfF8;
        return withFloatUpTo32(dtype, []<class T>() { return &stageFloats<T>; });
    };
    return of.operator()<Lane::kF32>(toFloats(x), toFloats(weights));
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

scaled::CpuKernels scaled::kernelsFor(cpu::Isa isa, Lane lane, Dtype x, Dtype weights, bool usesAmx) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, scaledKernels)(lane, x, weights, usesAmx);
}

} // namespace infini
#endif
