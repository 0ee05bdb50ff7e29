#include "infiniop/devices/cpu/copy_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/devices/cpu/copy_kernels.cc"
#include <hwy/foreach_target.h>

#include "common/cpu/span-inl.h"
#include "infiniop/devices/cpu/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

template <class T> HWY_INLINE void copyDense(T *dst, const T *src, int64_t count, bool stream) {
    if (!stream) {
        if (dst != src) std::memcpy(dst, src, count * sizeof(T));
        return;
    }
    constexpr int64_t kLine = kCacheLine / sizeof(T);
    const hn::ScalableTag<T> tag;
    const int64_t head = std::min(count, elementsToLine(dst));
    const int64_t end = head + (count - head) / kLine * kLine;
    copyFewBytes<kCacheLine / 2>(dst, src, head * sizeof(T));
    for (int64_t i = head; i < end; i += Vec<T>::kLanes) streamRaw(hn::LoadU(tag, src + i), tag, dst + i);
    copyFewBytes<kCacheLine / 2>(dst + end, src + end, (count - end) * sizeof(T));
}

template <class T>
HWY_FLATTEN void copyRun(void *dstBytes, int64_t dstStride, const void *srcBytes, int64_t srcStride, int64_t count,
                         bool stream) {
    T *dst = static_cast<T *>(dstBytes);
    const T *src = static_cast<const T *>(srcBytes);
    constexpr int64_t kWorthACall = 8;
    if (dstStride == 1 && srcStride == 1 && count >= kWorthACall) return copyDense(dst, src, count, stream);
    if (dstStride == 1 && srcStride == 0 && count >= kWorthACall) return fillSpan(dst, count, Vec<T>(*src), stream);
    int64_t i = 0;
    if constexpr (sizeof(T) > 1) { // Highway 1.0 cannot reverse bytes.
        constexpr int64_t kLanes = Vec<T>::kLanes;
        const hn::ScalableTag<T> tag;
        for (; dstStride == 1 && srcStride == -1 && i + kLanes <= count; i += kLanes)
            hn::StoreU(hn::Reverse(tag, hn::LoadU(tag, src - i - (kLanes - 1))), tag, dst + i);
    }
#pragma GCC unroll 4
    for (; i < count; ++i) dst[i * dstStride] = src[i * srcStride];
}

// With the rows above it, a tile takes under 64 KB of stack.
template <class T> constexpr int64_t kTileRows = 256 / sizeof(T);
constexpr int64_t kTileColumns = 192;

// Going through a buffer lets both tensors be walked along their rows, whatever their pitches do to the cache.
template <class T> HWY_FLATTEN void transposeThroughBuffer(const cpu::TransposeTile &tile, bool stream) {
    constexpr int64_t kLine = kCacheLine / sizeof(T);
    constexpr int64_t kPitch = kLine + kTileRows<T>;
    HWY_ALIGN T buffer[kTileColumns][kPitch];
    T *dst = static_cast<T *>(tile.dst);
    // Streaming wants whole cache lines, so each row of dst takes its share from the start of a line.
    const bool ragged = stream && (elementsToLine(dst) != 0 || tile.dstPitch % kLine != 0);
    const int64_t above = ragged && !tile.isTop ? kLine : 0;
    transposeTile(buffer[0], kPitch, static_cast<const T *>(tile.src) - above * tile.srcPitch, tile.srcPitch,
                  above + tile.rows, tile.columns);
    for (int64_t c = 0; c < tile.columns; ++c, dst += tile.dstPitch) {
        const int64_t back = ragged ? (kLine - elementsToLine(dst)) % kLine : 0;
        const int64_t begin = tile.isTop ? 0 : -back;
        const int64_t end = tile.isBottom ? tile.rows : tile.rows - back;
        copyDense(dst + begin, buffer[c] + above + begin, end - begin, stream);
    }
}

cpu::CopyKernels copyKernels(int elementBytes) {
    return withWord(elementBytes, []<class T>() {
        return cpu::CopyKernels{&copyRun<T>, &transposeThroughBuffer<T>, kTileRows<T>, kTileColumns};
    });
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

cpu::CopyKernels cpu::copyKernelsFor(cpu::Isa isa, int elementBytes) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, copyKernels)(elementBytes);
}

} // namespace infini
#endif
