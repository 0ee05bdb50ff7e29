#include "infiniop/gemm/linear/cpu/kernels.h"

#include "infiniop/devices/cpu/amx.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/gemm/linear/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "infiniop/gemm/linear/cpu/decode-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace strips {
namespace {

static_assert(kStripColumns % kPanelWidth == 0 && kGemmRows % PanelTile::kRows == 0 && kChunk == kSuperGroup);

// A step takes one slot, or a pair of them.
template <bool kPairs> constexpr int kStepSlots = kPairs ? 2 : 1;
template <bool kPairs> using StepsOfUnit = std::make_integer_sequence<int, kUnit / kStepSlots<kPairs>>;

template <class T, bool kPairs>
HWY_FLATTEN void prepare(const Activations &row, const void *input, const int32_t *order, const Layout &layout) {
    const T *x = static_cast<const T *>(input);
    const int run = runOf(layout);
    HWY_ALIGN T elements[kChunk];
    HWY_ALIGN float widened[kChunk];
    for (int64_t first = 0; first < layout.slots(); first += kChunk) {
        const int64_t count = std::min<int64_t>(kChunk, layout.slots() - first);
        if (order != nullptr) {
            std::transform(order + first, order + first + count, elements,
                           [&](uint32_t k) { return k < layout.sizeK ? x[k] : T{}; });
        } else {
            std::fill(std::copy_n(x + first, std::min(count, layout.sizeK - first), elements), elements + count, T{});
        }
        float *values = kPairs ? widened : row.values + first;
        convertSpan(values, elements, count);
        if constexpr (kPairs) std::memcpy(row.values + first / 2, elements, count * sizeof(T));
        for (int64_t k = 0; k < count && layout.offset != Offset::kNone; k += run) {
            V sum(0);
            for (int64_t i = k; i < std::min(k + run, count); i += V::kLanes) sum = sum + loadVec<V>(values + i);
            row.sums[(first + k) / run] = firstLane(sumOfLanes(sum));
        }
    }
}

// Strips follow each other, so this runs on into the next.
template <Code kCode> HWY_INLINE void prefetchCodes(const Strip &strip, int64_t unit) {
    constexpr int kWords = UnitCodes<kCode>::kLines * kStripColumns, kAhead = 2048, kLineWords = kCacheLine / 4;
    const uint32_t *words = strip.lowBits + unit * kWords;
    if (strip.readsAcrossPages) {
#pragma GCC unroll 12
        for (int i = 0; i < kWords; i += kLineWords) prefetchLine<kToSecondLevel>(acrossNextPages(words + i));
    } else {
#pragma GCC unroll 12
        for (int i = 0; i < kWords; i += kLineWords) prefetchLine<kToFirstLevel>(words + kAhead + i);
    }
}

// The sums of x * code over a run, for kRows rows and a panel's columns.
template <Code kCode, bool kPairs, int kRows> class RunSums {
public:
    HWY_INLINE void add(const float *x, int64_t pitch, const Strip &strip, int64_t unit, int column) {
        UnitCodes<kCode> codes[kPanelVectors];
#pragma GCC unroll 3
        for (int v = 0; v < kPanelVectors; ++v) codes[v] = {strip, unit, column + v * V::kLanes};
        addSteps(x + unit * (kUnit / kStepSlots<kPairs>), pitch, codes, StepsOfUnit<kPairs>());
    }

    HWY_INLINE V total(int row, int v) const { return kChains == 1 ? sums_[row][v] : sums_[0][v] + sums_[1][v]; }

private:
    // One row alone would wait for its own results.
    static constexpr int kChains = kRows == 1 ? 2 : 1;

    template <int... kSteps>
    HWY_INLINE void addSteps(const float *x, int64_t pitch, const UnitCodes<kCode> *codes,
                             std::integer_sequence<int, kSteps...> /*steps*/) {
        (addStep<kSteps>(x, pitch, codes), ...);
    }

    template <int kStep> HWY_INLINE void addStep(const float *x, int64_t pitch, const UnitCodes<kCode> *codes) {
        V weights[kPanelVectors];
#pragma GCC unroll 3
        for (int v = 0; v < kPanelVectors; ++v) {
            if constexpr (kPairs) {
                weights[v] = codes[v].template pair<2 * kStep>();
            } else {
                weights[v] = codes[v].template value<kStep>();
            }
        }
#pragma GCC unroll 4
        for (int row = 0; row < kRows; ++row) {
            V *sums = sums_[row + kStep % kChains];
#pragma GCC unroll 3
            for (int v = 0; v < kPanelVectors; ++v)
                sums[v] = multiplyAdd<kPairs>(V(x[row * pitch + kStep]), weights[v], sums[v]);
        }
    }

    V sums_[kRows * kChains][kPanelVectors] = {};
};

// The slots [first, end) of a chunk.
struct Chunk {
    HWY_INLINE Chunk(const Strip &strip, int64_t first, int64_t slots)
        : first(first), end(std::min(first + slots, strip.endSlot)), run(strip.run),
          hasOffsets(strip.layout.offset != Offset::kNone) {
        decodeScales(terms, strip, first, end);
    }

    const int64_t first, end;
    const int run;
    const bool hasOffsets;
    ChunkScales terms;
};

template <Code kCode, bool kPairs, int kRows>
HWY_INLINE void addChunk(float *acc, const Activations &x, const Strip &strip, const Chunk &chunk) {
    const float *sumsOfX = x.sums + (chunk.first >> std::countr_zero<unsigned>(chunk.run));
    for (int column = 0; column < kStripColumns; column += kPanelWidth) {
        for (int64_t run = 0, unit = chunk.first / kUnit; unit < chunk.end / kUnit; ++run) {
            RunSums<kCode, kPairs, kRows> sums;
            for (const int64_t end = std::min(unit + chunk.run / kUnit, chunk.end / kUnit); unit < end; ++unit) {
                if (column == 0) prefetchCodes<kCode>(strip, unit);
                sums.add(x.values, x.pitch, strip, unit, column);
            }
#pragma GCC unroll 12
            for (int i = 0; i < kRows * kPanelVectors; ++i) {
                const int row = i / kPanelVectors, v = i % kPanelVectors, n = column + v * V::kLanes;
                float *place = acc + row * kStripColumns + n;
                V total = fma(sums.total(row, v), loadVec<V>(chunk.terms.scales[run] + n), loadVec<V>(place));
                if (chunk.hasOffsets)
                    total = fma(-loadVec<V>(chunk.terms.offsets[run] + n), V(sumsOfX[row * x.sumsPitch + run]), total);
                storeVec(total, place);
            }
        }
    }
}

template <Code kCode, bool kPairs> HWY_FLATTEN void gemv(float *acc, const Activations &x, const Strip &strip) {
    std::fill_n(acc, roundUp(x.count, kGemvRows) * kStripColumns, 0.0F);
    for (int64_t first = 0; first < strip.endSlot; first += kChunk) {
        const Chunk chunk(strip, first, kChunk);
        for (int64_t row = 0; row < x.count; row += kGemvRows) {
            if (row + 1 == x.count) {
                addChunk<kCode, kPairs, 1>(acc + row * kStripColumns, x.rows(row, 1), strip, chunk);
            } else {
                addChunk<kCode, kPairs, kGemvRows>(acc + row * kStripColumns, x.rows(row, kGemvRows), strip, chunk);
            }
        }
    }
}

// Rounds each to BF16.
HWY_INLINE HWY_MAYBE_UNUSED V pairOf(V even, HWY_MAYBE_UNUSED V odd) {
#if HWY_TARGET == HWY_AVX3
    const __m512i both = roundedToBF16(even, odd);
    const Ints lanes = hn::Iota(IntTag(), 0);
    const Ints places = hn::Or(lanes, hn::ShiftLeft<16>(hn::Add(lanes, hn::Set(IntTag(), V::kLanes))));
    return withBits({_mm512_permutexvar_epi16(places.raw, both)});
#else
    return even;
#endif
}

template <bool kPairs, class Codes, int... kSteps>
HWY_INLINE void expandUnit(float *lines, const Codes &codes, V scale, V shift,
                           std::integer_sequence<int, kSteps...> /*steps*/) {
    if constexpr (kPairs) {
        (storeVec(pairOf(fma(codes.template value<2 * kSteps>(), scale, shift),
                         fma(codes.template value<2 * kSteps + 1>(), scale, shift)),
                  lines + kSteps * kPanelWidth),
         ...);
    } else {
        (storeVec(fma(codes.template value<kSteps>(), scale, shift), lines + kSteps * kPanelWidth), ...);
    }
}

template <Code kCode, bool kPairs>
HWY_INLINE void expand(float *panel, const Strip &strip, const Chunk &chunk, int column) {
    for (int64_t slot = 0; slot < chunk.end - chunk.first; slot += kUnit) {
        const int64_t unit = (chunk.first + slot) / kUnit, run = slot >> std::countr_zero<unsigned>(chunk.run);
        if (column == 0) prefetchCodes<kCode>(strip, unit);
#pragma GCC unroll 1
        for (int n = 0; n < kPanelWidth; n += V::kLanes) {
            const V shift = chunk.hasOffsets ? -loadVec<V>(chunk.terms.offsets[run] + column + n) : V(0);
            expandUnit<kPairs>(panel + slot / kStepSlots<kPairs> * kPanelWidth + n,
                               UnitCodes<kCode>(strip, unit, column + n),
                               loadVec<V>(chunk.terms.scales[run] + column + n), shift, StepsOfUnit<kPairs>());
        }
    }
}

// Multiplies all rows by a panel. `x` is at its first step, and `acc` at its first column.
template <bool kPairs>
HWY_NOINLINE HWY_FLATTEN void multiplyPanel(float *acc, const Activations &x, const float *panel, int64_t steps,
                                            bool adds) {
    constexpr int kLineSteps = kCacheLine / sizeof(float);
    for (int64_t row = 0; row < x.count; row += PanelTile::kRows, acc += PanelTile::kRows * kStripColumns) {
        const float *rows = x.values + row * x.pitch;
        const float *next = row + PanelTile::kRows < x.count ? rows + PanelTile::kRows * x.pitch : x.values + steps;
        const auto placeOf = [&](int offset) {
            return acc + offset / kPanelWidth * kStripColumns + offset % kPanelWidth;
        };
        PanelTile tile{};
        for (int64_t step = 0; step < steps; step += kLineSteps) {
#pragma GCC unroll 8
            for (int r = 0; r < PanelTile::kRows; ++r) prefetchLine<kToFirstLevel>(next + r * x.pitch + step);
            tile.add<kPairs>(rows + step, x.pitch * sizeof(float), sizeof(float), panel + step * kPanelWidth,
                             std::min<int64_t>(kLineSteps, steps - step));
        }
        tile.forEach([&](V sum, int offset)
                         HWY_ATTR { storeVec(adds ? sum + loadVec<V>(placeOf(offset)) : sum, placeOf(offset)); });
    }
}

template <Code kCode, bool kPairs> HWY_FLATTEN void gemm(float *acc, const Activations &x, const Strip &strip) {
    constexpr int kPanelSlots = kLongestRun * kStepSlots<kPairs>; // Such a panel stays in the first-level cache.
    HWY_ALIGN float panel[kLongestRun * kPanelWidth];
    static_assert(!kPairs || kPanelWidth == kStripColumns);
    const AmxTiles tiles(kPairs && strip.usesAmx);
    for (int64_t first = strip.firstSlot; first < strip.endSlot; first += kPanelSlots) {
        const Chunk chunk(strip, first, kPanelSlots);
        Activations part = x;
        part.values += first / kStepSlots<kPairs>;
        for (int column = 0; column < kStripColumns; column += kPanelWidth) {
            expand<kCode, kPairs>(panel, strip, chunk, column);
            const int64_t steps = (chunk.end - first) / kStepSlots<kPairs>;
            const int64_t done = tiles.areHeld() ? steps - steps % AmxTiles::kSide : 0;
            if (done > 0) {
                constexpr int64_t kPitch = kStripColumns * sizeof(float);
                tiles.multiplyPairs({.acc = acc,
                                     .accPitch = kPitch,
                                     .start = {first > 0 ? acc : nullptr, kPitch},
                                     .a = {part.values, x.pitch * sizeOf(kF32)},
                                     .b = {panel, kPitch},
                                     .rows = x.count,
                                     .columns = kStripColumns,
                                     .steps = done});
                part.values += done;
            }
            if (done < steps)
                multiplyPanel<kPairs>(acc + column, part, panel + done * kPanelWidth, steps - done, first + done > 0);
        }
    }
}

template <class T> HWY_FLATTEN void epilogue(void *y, const float *acc, float factor, const void *bias, int64_t width) {
    forEachBlock<V>(0, width, width, [&](const auto &position) HWY_ATTR {
        const Block<V> biases = bias != nullptr ? position.load(static_cast<const T *>(bias)) : Block<V>{V(0), V(0)};
        position.store(
            map([&](V sum, V added) HWY_ATTR { return fma(sum, V(factor), added); }, position.load(acc), biases),
            static_cast<T *>(y));
    });
}

template <class T, bool kPairs> CpuKernels kernelsOf(Code code) {
    const auto of = []<Code kCode>() {
        return CpuKernels{&prepare<T, kPairs>, &gemv<kCode, kPairs>, &gemm<kCode, kPairs>, &epilogue<T>};
    };
    switch (code) {
    case Code::kInt4: return of.template operator()<Code::kInt4>();
    case Code::kInt5: return of.template operator()<Code::kInt5>();
    case Code::kInt6: return of.template operator()<Code::kInt6>();
    case Code::kInt8: return of.template operator()<Code::kInt8>();
    case Code::kF4: return of.template operator()<Code::kF4>();
    default: return of.template operator()<Code::kF8>();
    }
}

} // namespace
} // namespace strips

static linear::CpuKernels linearKernels(linear::Code code, Dtype dtype, bool pairs) {
    if (pairs) return strips::kernelsOf<BF16, kHasPairs>(code);
    return withFloatUpTo32(dtype, [&]<class T>() { return strips::kernelsOf<T, false>(code); });
}

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

linear::CpuKernels linear::kernelsFor(cpu::Isa isa, Code code, Dtype dtype, bool pairs) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, linearKernels)(code, dtype, pairs);
}

} // namespace infini
#endif
