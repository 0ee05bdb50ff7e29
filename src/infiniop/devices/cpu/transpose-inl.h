// Transposes a matrix that fits in the cache.
#if defined(INFINI_CPU_TRANSPOSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_CPU_TRANSPOSE_INL_H
#undef INFINI_CPU_TRANSPOSE_INL_H
#else
#define INFINI_CPU_TRANSPOSE_INL_H
#endif

#include "common/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {

// One square of 16-byte rows. Interleaving the upper rows with the lower ones, log2(size) times, transposes it.
template <class T> HWY_INLINE void transposeSquare(T *dst, int64_t dstPitch, const T *src, int64_t srcPitch) {
    constexpr int kSize = 16 / sizeof(T);
    const hn::Full128<T> tag;
    hn::Vec<decltype(tag)> rows[kSize];
#pragma GCC unroll 16
    for (int i = 0; i < kSize; ++i) rows[i] = hn::LoadU(tag, src + i * srcPitch);
#pragma GCC unroll 4
    for (int round = kSize; round > 1; round /= 2) {
        hn::Vec<decltype(tag)> mixed[kSize];
#pragma GCC unroll 8
        for (int i = 0; i < kSize / 2; ++i) {
            mixed[2 * i] = hn::InterleaveLower(tag, rows[i], rows[i + kSize / 2]);
            mixed[2 * i + 1] = hn::InterleaveUpper(tag, rows[i], rows[i + kSize / 2]);
        }
#pragma GCC unroll 16
        for (int i = 0; i < kSize; ++i) rows[i] = mixed[i];
    }
#pragma GCC unroll 16
    for (int i = 0; i < kSize; ++i) hn::StoreU(rows[i], tag, dst + i * dstPitch);
}

// dst[c][r] = src[r][c]. The source is read a few rows at a time, from left to right.
template <class T>
HWY_INLINE void transposeTile(T *dst, int64_t dstPitch, const T *src, int64_t srcPitch, int64_t rows, int64_t columns) {
    constexpr int64_t kSize = 16 / sizeof(T);
    if (rows < kSize || columns < kSize) {
        for (int64_t r = 0; r < rows; ++r) {
            for (int64_t c = 0; c < columns; ++c) dst[c * dstPitch + r] = src[r * srcPitch + c];
        }
        return;
    }
    // The last square of each direction overlaps the one before it.
    for (int64_t row = 0; row < rows; row += kSize) {
        const int64_t r = std::min(row, rows - kSize);
        for (int64_t column = 0; column < columns; column += kSize) {
            const int64_t c = std::min(column, columns - kSize);
            transposeSquare(dst + c * dstPitch + r, dstPitch, src + r * srcPitch + c, srcPitch);
        }
    }
}

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
