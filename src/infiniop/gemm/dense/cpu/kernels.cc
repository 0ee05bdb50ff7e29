#include "infiniop/gemm/dense/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/gemm/dense/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "common/cpu/span-inl.h"
#include "infiniop/devices/cpu/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using namespace gemm;
using V = Vec<float>;

// The tile's accumulators, one row of b and one element of a fill the register file.
constexpr int kTileRows = kHas32Registers ? 12 : 6;
constexpr int kTileColumns = Block<V>::kSize;

template <class T> HWY_FLATTEN void widen(float *rows, int64_t pitch, const Panel &panel) {
    constexpr int64_t kLinesAhead = 4;
    const T *source = static_cast<const T *>(panel.data);
    const int64_t sourcePitch = panel.layout.pitch;
    if (panel.layout.rowMajor) {
        for (int64_t r = 0; r < panel.rows; ++r, source += sourcePitch) {
            prefetchSpan(source + kLinesAhead * sourcePitch, std::min(panel.columns, kBlockK));
            convertSpan(rows + r * pitch, source, panel.columns);
        }
        return;
    }
    constexpr int64_t kLines = 8;
    HWY_ALIGN float lines[kLines][kPackedPitch];
    for (int64_t r = 0; r < panel.rows; r += kBlockK) {
        const int64_t length = std::min(kBlockK, panel.rows - r);
        for (int64_t c = 0; c < panel.columns; c += kLines) {
            const int64_t count = std::min(kLines, panel.columns - c);
            for (int64_t i = 0; i < count; ++i) {
                prefetchSpan(source + (c + i + kLines) * sourcePitch + r, length);
                convertSpan(lines[i], source + (c + i) * sourcePitch + r, length);
            }
            transposeTile(rows + r * pitch + c, pitch, lines[0], kPackedPitch, count, length);
        }
    }
}

template <class T> HWY_FLATTEN void packB(float *packed, const Panel &panel) {
    const T *source = static_cast<const T *>(panel.data);
    const int64_t sizeK = panel.rows;
    const int64_t whole = panel.layout.rowMajor ? panel.columns / kTileColumns * kTileColumns : 0;
    for (int64_t r = 0; r < sizeK && whole > 0; ++r) {
        constexpr int64_t kRowsAhead = 8;
        const T *row = source + r * panel.layout.pitch;
        prefetchSpan(row + kRowsAhead * panel.layout.pitch, whole);
        for (int64_t c = 0; c < whole; c += kTileColumns) {
            Whole<V>{0}.store(Whole<V>{c}.load(row), packed + c * sizeK + r * kTileColumns);
        }
    }
    for (int64_t c = whole; c < panel.columns; c += kTileColumns) {
        const int64_t width = std::min<int64_t>(kTileColumns, panel.columns - c);
        if (width < kTileColumns) std::fill_n(packed + c * sizeK, sizeK * kTileColumns, 0.0F);
        widen<T>(packed + c * sizeK, kTileColumns,
                 {source + panel.layout.offsetOf(0, 0, c), panel.layout, sizeK, width});
    }
}

HWY_FLATTEN void multiplyStrip(float *acc, const float *a, const float *b, int64_t width, int64_t sizeK,
                               bool accumulate) {
    for (int64_t column = 0; column < width; column += kTileColumns) {
        Block<V> tile[kTileRows]{};
#pragma GCC unroll 12
        for (int i = 0; i < kTileRows; ++i) prefetchSpan(acc + i * kBlockWidth + column, kTileColumns);
#pragma GCC unroll 4
        for (int64_t l = 0; l < sizeK; ++l, b += kTileColumns) {
            const Block<V> row = Whole<V>{0}.load(b);
#pragma GCC unroll 12
            for (int i = 0; i < kTileRows; ++i) {
                const V factor(a[i * kPackedPitch + l]);
                tile[i] = {fma(factor, row.first, tile[i].first), fma(factor, row.second, tile[i].second)};
            }
        }
#pragma GCC unroll 12
        for (int i = 0; i < kTileRows; ++i) {
            const Whole<V> position{i * kBlockWidth + column};
            position.store(accumulate ? tile[i] + position.load(acc) : tile[i], acc);
        }
    }
}

// For a walk along several lines at once, which goes on with the lines `jump` elements further. The hardware does not
// foresee that step, and starts afresh on every page.
template <class T> class Lookahead {
public:
    HWY_INLINE Lookahead(int64_t length, int64_t jump) : length_(length), jump_(jump) {}

    HWY_INLINE void prefetch(const Whole<V> &position, const T *line) const {
        const int64_t ahead = position.at + std::min(kDistance, length_);
        prefetchBlock<V>(line + (ahead < length_ ? ahead : ahead - length_ + jump_));
    }
    HWY_INLINE void prefetch(const Edge<V> & /*position*/, const T * /*line*/) const {}

private:
    static constexpr int64_t kDistance = 1024 / sizeof(T);

    int64_t length_, jump_;
};

// Dot products with four columns at a time, so that each is read once and four streams are in flight.
template <class T, int kRows> HWY_INLINE void dotColumns(const GemvJob &job) {
    constexpr int kColumns = 4;
    const Lookahead<T> lookahead(job.sizeK, kColumns * job.bPitch);
    for (int64_t first = 0; first < job.width; first += kColumns) {
        const T *columns[kColumns];
        for (int j = 0; j < kColumns; ++j) {
            columns[j] = static_cast<const T *>(job.b) + std::min(first + j, job.width - 1) * job.bPitch;
        }
        V acc[kRows][kColumns]{};
        forEachBlock<V>(0, job.sizeK, job.sizeK, [&](const auto &position) HWY_ATTR {
#pragma GCC unroll 4
            for (int j = 0; j < kColumns; ++j) {
                lookahead.prefetch(position, columns[j]);
                const Block<V> b = position.mask(position.load(columns[j]), V(0));
#pragma GCC unroll 4
                for (int i = 0; i < kRows; ++i) {
                    const Block<V> a = position.mask(position.load(job.a + i * job.aPitch), V(0));
                    acc[i][j] = fma(a.second, b.second, fma(a.first, b.first, acc[i][j]));
                }
            }
        });
#pragma GCC unroll 4
        for (int i = 0; i < kRows; ++i) storeFourSums(acc[i], job.acc + i * job.accPitch + first);
    }
}

// Adds kDeep scaled rows of b, from row `first` on, to the accumulators.
template <class T, int kRows, int kDeep> HWY_INLINE void addRows(const GemvJob &job, int64_t first) {
    const T *b = static_cast<const T *>(job.b) + first * job.bPitch;
    float *const allAcc = job.acc;
    const int64_t accPitch = job.accPitch;
    const int64_t bPitch = job.bPitch;
    const Lookahead<T> lookahead(job.width, kDeep * bPitch);
    V factors[kRows][kDeep];
    for (int i = 0; i < kRows; ++i) {
        for (int l = 0; l < kDeep; ++l) factors[i][l] = V(job.a[i * job.aPitch + first + l]);
    }
    forEachBlock<V>(0, job.width, job.width, [&](const auto &position) HWY_ATTR {
        Block<V> acc[kRows];
#pragma GCC unroll 4
        for (int i = 0; i < kRows; ++i) acc[i] = position.load(allAcc + i * accPitch);
#pragma GCC unroll 8
        for (int l = 0; l < kDeep; ++l) {
            lookahead.prefetch(position, b + l * bPitch);
            const Block<V> row = position.load(b + l * bPitch);
#pragma GCC unroll 4
            for (int i = 0; i < kRows; ++i) {
                acc[i] = {fma(factors[i][l], row.first, acc[i].first), fma(factors[i][l], row.second, acc[i].second)};
            }
        }
#pragma GCC unroll 4
        for (int i = 0; i < kRows; ++i) position.store(acc[i], allAcc + i * accPitch);
    });
}

template <class T, int kRows> HWY_INLINE void sumRows(const GemvJob &job) {
    constexpr int kDeep = 4;
    for (int i = 0; i < kRows; ++i) std::fill_n(job.acc + i * job.accPitch, job.width, 0.0F);
    int64_t l = 0;
    for (; l + kDeep <= job.sizeK; l += kDeep) addRows<T, kRows, kDeep>(job, l);
    for (; l < job.sizeK; ++l) addRows<T, kRows, 1>(job, l);
}

template <class T, bool kRowMajor, int kRows = kMaxGemvRows> HWY_FLATTEN void gemv(const GemvJob &job) {
    if constexpr (kRows > 1) {
        if (job.rows < kRows) return gemv<T, kRowMajor, kRows - 1>(job);
    }
    if constexpr (kRowMajor) {
        sumRows<T, kRows>(job);
    } else {
        dotColumns<T, kRows>(job);
    }
}

template <class T>
HWY_FLATTEN void epilogue(void *output, const float *acc, int64_t width, int64_t splits, int64_t splitStride,
                          float alpha, float beta) {
    T *c = static_cast<T *>(output);
    forEachBlock<V>(0, width, width, [&](const auto &position) HWY_ATTR {
        Block<V> total = position.load(acc);
        for (int64_t split = 1; split < splits; ++split) total = total + position.load(acc + split * splitStride);
        total = map([&](V sum) HWY_ATTR { return sum * V(alpha); }, total);
        if (beta != 0)
            total = map([&](V sum, V old) HWY_ATTR { return fma(old, V(beta), sum); }, total, position.load(c));
        position.store(total, c);
    });
}

CpuKernels gemmKernels(Dtypes dtypes) {
    return {dtypes,
            kTileRows,
            kTileColumns,
            withFloatUpTo32(dtypes.a, []<class T>() { return &widen<T>; }),
            withFloatUpTo32(dtypes.b, []<class T>() { return &packB<T>; }),
            &multiplyStrip,
            withFloatUpTo32(dtypes.b, []<class T>() { return &gemv<T, false>; }),
            withFloatUpTo32(dtypes.b, []<class T>() { return &gemv<T, true>; }),
            withFloatUpTo32(dtypes.c, []<class T>() { return &epilogue<T>; })};
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

gemm::CpuKernels gemm::kernelsFor(cpu::Isa isa, Dtypes dtypes) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, gemmKernels)(dtypes);
}

} // namespace infini
#endif
