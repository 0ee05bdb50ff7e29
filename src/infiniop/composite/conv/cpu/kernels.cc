#include "infiniop/composite/conv/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/composite/conv/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "infiniop/devices/cpu/panel-inl.h"
#include "infiniop/devices/cpu/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using namespace conv;
using V = Vec<float>;

// Networks have multiples of 64 filters, so this tile is wider than PanelTile.
constexpr int kTilePixels = 6, kTileVectors = kHas32Registers ? 4 : 2, kWidth = kTileVectors * V::kLanes;
constexpr int64_t kLineSteps = kCacheLine / kStepBytes;

template <class T>
void pack(const ImplicitGemm &gemm, float *panel, void *staged, const void *w, const void *bias, int64_t width) {
    using Bits = hwy::UnsignedFromSize<sizeof(T)>;
    constexpr int64_t kStepsAtOnce = 64; // Their lines stay in the first-level cache until they are whole.
    std::fill_n(panel, kWidth, 0.0F);
    if (bias != nullptr) convertSpan(panel, static_cast<const T *>(bias), width);
    const int64_t sizeK = gemm.channels * gemm.taps, pitch = gemm.linePitch / kStepBytes;
    const int64_t columns = roundUp(width, V::kLanes);
    for (int64_t left = 0; left < columns; left += kStagedFilters) {
        const int64_t count = std::min(kStagedFilters, columns - left);
        for (int64_t i = 0; i < count; ++i) {
            void *line = advance(staged, i * gemm.linePitch);
            const int64_t bytes = left + i < width ? sizeK * sizeof(T) : 0;
            const void *filter = advance(w, (left + i) * bytes);
            if (bytes > 0 && gemm.hasTapsLast) {
                transposeTile(static_cast<Bits *>(line), gemm.channels, static_cast<const Bits *>(filter), gemm.taps,
                              gemm.channels, gemm.taps);
            } else {
                std::memcpy(line, filter, bytes);
            }
            std::memset(advance(line, bytes), 0, gemm.steps * kStepBytes - bytes);
        }
        asm volatile("" ::: "memory"); // Halves become pairs.
        for (int64_t step = 0; step < gemm.steps; step += kStepsAtOnce)
            transposeTile(panel + (1 + step) * kWidth + left, kWidth, static_cast<const float *>(staged) + step, pitch,
                          count, std::min(kStepsAtOnce, gemm.steps - step));
    }
}

// Appends to a line in whole vectors, since a call of memcpy takes longer than a few channels do.
class LineWriter {
public:
    HWY_INLINE LineWriter(void *line, const void *x, int64_t xBytes)
        : at_(static_cast<uint8_t *>(line)), x_(static_cast<const uint8_t *>(x)), xBytes_(xBytes) {}

    HWY_INLINE void addZeros(int64_t bytes) {
        for (int64_t i = 0; i < bytes; i += sizeof(V)) hn::StoreU(hn::Zero(Bytes()), Bytes(), at_ + i);
        at_ += bytes;
    }
    HWY_INLINE void addInput(int64_t first, int64_t bytes) {
        if (first + roundUp(bytes, sizeof(V)) <= xBytes_) {
            for (int64_t i = 0; i < bytes; i += sizeof(V))
                hn::StoreU(hn::LoadU(Bytes(), x_ + first + i), Bytes(), at_ + i);
        } else {
            std::memcpy(at_, x_ + first, bytes);
        }
        at_ += bytes;
    }

private:
    using Bytes = hn::ScalableTag<uint8_t>;

    uint8_t *at_;
    const uint8_t *x_;
    int64_t xBytes_;
};

HWY_INLINE int64_t inputOf(const ImplicitGemm::Axis &axis, int64_t place, int64_t tap) {
    return place * axis.window.step + tap * axis.window.dilation - axis.window.padding;
}
HWY_INLINE bool isInside(const ImplicitGemm::Axis &axis, int64_t input) { return input >= 0 && input < axis.inputs; }

// The taps of the innermost axis, in that row of x.
HWY_INLINE void addTaps(LineWriter &line, const ImplicitGemm::Axis &axis, int64_t row, int64_t place, int64_t bytes) {
    const int64_t first = inputOf(axis, place, 0), taps = axis.window.size;
    if (axis.window.dilation == 1 && first >= 0 && first + taps <= axis.inputs)
        return line.addInput((row * axis.inputs + first) * bytes, taps * bytes);
    for (int64_t tap = 0; tap < taps; ++tap) {
        const int64_t input = inputOf(axis, place, tap);
        isInside(axis, input) ? line.addInput((row * axis.inputs + input) * bytes, bytes) : line.addZeros(bytes);
    }
}

// Neighbouring pixels, and their taps along the innermost axis.
struct Run {
    int64_t pixel, count; // Among those that are visited.
    int64_t place;        // On that axis.
    int64_t firstTap;
    int64_t row; // Of x, or -1 in the padding.
};

// Each pixel's taps come in order.
template <class Visit>
HWY_INLINE void forEachRun(const ImplicitGemm &gemm, int64_t first, int64_t pixels, const Visit &visit) {
    const auto &[depth, height, width] = gemm.axes;
    for (int64_t pixel = 0; pixel < pixels;) {
        const int64_t row = (first + pixel) / width.outputs, place = (first + pixel) % width.outputs;
        const int64_t plane = row / height.outputs, image = plane / depth.outputs;
        Run run{.pixel = pixel, .count = std::min(width.outputs - place, pixels - pixel), .place = place};
        for (int64_t i = 0; i < depth.window.size; ++i) {
            const int64_t d = inputOf(depth, plane % depth.outputs, i);
            for (int64_t j = 0; j < height.window.size; ++j, run.firstTap += width.window.size) {
                const int64_t h = inputOf(height, row % height.outputs, j);
                run.row =
                    isInside(depth, d) && isInside(height, h) ? (image * depth.inputs + d) * height.inputs + h : -1;
                visit(run);
            }
        }
        pixel += run.count;
    }
}

template <class T>
HWY_FLATTEN void im2col(const ImplicitGemm &gemm, void *lines, const void *x, int64_t firstPixel, int64_t pixels) {
    const ImplicitGemm::Axis axis = gemm.axes[2];
    const int64_t bytes = gemm.channels * sizeof(T), pitch = gemm.linePitch, xBytes = gemm.xBytes;
    forEachRun(gemm, firstPixel, pixels, [&](const Run &run) HWY_ATTR {
        for (int64_t i = 0; i < run.count; ++i) {
            LineWriter line(advance(lines, (run.pixel + i) * pitch + run.firstTap * bytes), x, xBytes);
            run.row >= 0 ? addTaps(line, axis, run.row, run.place + i, bytes) : line.addZeros(axis.window.size * bytes);
        }
    });
    const int64_t used = gemm.taps * bytes;
    for (int64_t i = 0; i < pixels; ++i)
        LineWriter(advance(lines, i * pitch + used), x, xBytes).addZeros(gemm.steps * kStepBytes - used);
}

HWY_FLATTEN void listTaps(const ImplicitGemm &gemm, const void **segments, const void *x, const void *zeros,
                          int64_t firstPixel, int64_t pixels) {
    const ImplicitGemm::Axis axis = gemm.axes[2];
    const int64_t bytes = gemm.segmentSteps * kStepBytes;
    forEachRun(gemm, firstPixel, pixels, [&](const Run &run) {
        for (int64_t tap = 0; tap < axis.window.size; ++tap) {
            for (int64_t i = 0; i < run.count; ++i) {
                const int64_t input = inputOf(axis, run.place + i, tap);
                segments[(run.firstTap + tap) * pixels + run.pixel + i] =
                    run.row >= 0 && isInside(axis, input) ? advance(x, (run.row * axis.inputs + input) * bytes) : zeros;
            }
        }
    });
}

// Some steps of up to kTilePixels pixels. The sums go on from `start`, and go to y unless that is null.
struct TileJob {
    const void *const *segments; // The first of each pixel, of which so many steps are already done.
    int64_t skipped, segmentSteps, segmentsPitch, pitch;
    const float *panel, *start;
    int64_t startPitch;
    float *acc;
    void *y;
    int64_t yPitch;
    int64_t pixels, width, steps;
};

template <int kVectors> HWY_INLINE void storeRow(const V (&sums)[kVectors], float *y) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) storeVec(sums[v], y + v * V::kLanes);
}

#if HWY_TARGET == HWY_AVX3
template <int kVectors> HWY_INLINE void storeRow(const V (&sums)[kVectors], BF16 *y) {
#pragma GCC unroll 2
    for (int v = 0; v < kVectors; v += 2) {
        const __m512i both = roundedToBF16(sums[v], sums[std::min(v + 1, kVectors - 1)]);
        _mm512_mask_storeu_epi32(y + v * V::kLanes, v + 1 < kVectors ? 0xFFFF : 0xFF, both);
    }
}
#endif

template <class T, int kVectors>
HWY_INLINE void addSegment(V (&sums)[kTilePixels][kVectors], const char *const (&lines)[kTilePixels], int64_t ahead,
                           const float *panel, int64_t steps) {
    for (int64_t step = 0; step < steps;) {
#pragma GCC unroll 6
        for (const char *line : lines) prefetchLine<kToFirstLevel>(line + ahead + step * kStepBytes);
        for (const int64_t end = std::min(step + kLineSteps, steps); step < end; ++step) {
            V weights[kVectors];
#pragma GCC unroll 4
            for (int v = 0; v < kVectors; ++v) weights[v] = loadVec<V>(panel + step * kWidth + v * V::kLanes);
#pragma GCC unroll 6
            for (int row = 0; row < kTilePixels; ++row) {
                float factor = 0;
                std::memcpy(&factor, lines[row] + step * kStepBytes, sizeof(factor));
#pragma GCC unroll 4
                for (int v = 0; v < kVectors; ++v)
                    sums[row][v] = multiplyAdd<kIsHalf<T>>(V(factor), weights[v], sums[row][v]);
            }
        }
    }
}

// Missing pixels repeat the last.
template <class T, int kVectors> HWY_NOINLINE HWY_FLATTEN void multiplyTile(const TileJob &given) {
    const TileJob job = given; // The stores might change the original.
    const auto pixelAt = [&](int row) { return std::min<int64_t>(row, job.pixels - 1); };
    V sums[kTilePixels][kVectors];
#pragma GCC unroll 6
    for (int row = 0; row < kTilePixels; ++row) {
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v)
            sums[row][v] = loadVec<V>(job.start + pixelAt(row) * job.startPitch + v * V::kLanes);
    }
    const void *const *segments = job.segments;
    for (int64_t step = 0, skipped = job.skipped; step < job.steps; segments += job.segmentsPitch, skipped = 0) {
        const char *lines[kTilePixels];
#pragma GCC unroll 6
        for (int row = 0; row < kTilePixels; ++row)
            lines[row] = static_cast<const char *>(segments[pixelAt(row)]) + skipped * kStepBytes;
        const int64_t steps = std::min(job.segmentSteps - skipped, job.steps - step);
        addSegment<T>(sums, lines, kTilePixels * job.pitch, job.panel + step * kWidth, steps);
        step += steps;
    }
    if (job.y == nullptr) {
#pragma GCC unroll 6
        for (int row = 0; row < kTilePixels; ++row) storeRow(sums[row], job.acc + pixelAt(row) * kWidth);
        return;
    }
    T *y = static_cast<T *>(job.y);
    HWY_ALIGN T ragged[kTilePixels][kWidth];
    // Otherwise the stores wait for their lines, which with few channels takes longer than the products.
    constexpr int64_t kPixelsAhead = 8 * kTilePixels;
#pragma GCC unroll 6
    for (int row = 0; row < kTilePixels; ++row)
        prefetchSpan(y + (kPixelsAhead + row) * job.yPitch, kVectors * V::kLanes);
    const bool isRagged = job.width < kVectors * V::kLanes;
#pragma GCC unroll 6
    for (int row = 0; row < kTilePixels; ++row)
        storeRow(sums[row], isRagged ? ragged[row] : y + pixelAt(row) * job.yPitch);
    for (int row = 0; isRagged && row < job.pixels; ++row)
        copyFewBytes<sizeof(ragged[0]) / 2>(y + row * job.yPitch, ragged[row], job.width * sizeof(T));
}

template <class T>
void multiply(const ImplicitGemm &gemm, const PanelGemm &part, HWY_MAYBE_UNUSED const AmxTiles &tiles) {
    constexpr int64_t kChunkSteps = 512; // So much of a panel stays in the second-level cache.
    constexpr void (*kTiles[])(const TileJob &) = {&multiplyTile<T, 1>, &multiplyTile<T, 2>,
                                                   &multiplyTile<T, std::min(3, kTileVectors)>,
                                                   &multiplyTile<T, kTileVectors>};
    const auto addSteps = [&](int64_t first, int64_t steps) {
        const void *const *segments = part.segments + first / gemm.segmentSteps * part.pixels;
        const int64_t skipped = first % gemm.segmentSteps;
        for (int64_t top = 0; top < part.pixels; top += kTilePixels) {
            float *acc = part.acc + top * kWidth;
            kTiles[(part.width - 1) / V::kLanes](
                {.segments = segments + top,
                 .skipped = skipped,
                 .segmentSteps = gemm.segmentSteps,
                 .segmentsPitch = part.pixels,
                 .pitch = part.pitch,
                 .panel = part.panel + (1 + first) * kWidth,
                 .start = first > 0 ? acc : part.panel,
                 .startPitch = first > 0 ? kWidth : 0,
                 .acc = acc,
                 .y = first + steps == gemm.steps ? static_cast<T *>(part.y) + top * gemm.filters : nullptr,
                 .yPitch = gemm.filters,
                 .pixels = std::min<int64_t>(kTilePixels, part.pixels - top),
                 .width = part.width,
                 .steps = steps});
        }
    };
    if constexpr (kIsHalf<T>) {
        if (tiles.areHeld()) {
            constexpr int64_t kPitch = kWidth * sizeof(float);
            tiles.multiplyPairs({part.acc,
                                 kPitch,
                                 {part.panel, 0},
                                 {part.segments[0], part.pitch},
                                 {part.panel + kWidth, kPitch},
                                 part.pixels,
                                 part.width,
                                 gemm.steps});
            return addSteps(gemm.steps, 0);
        }
    }
    for (int64_t first = 0; first < gemm.steps; first += kChunkSteps)
        addSteps(first, std::min(kChunkSteps, gemm.steps - first));
}

template <class T> CpuKernels kernelsOf() {
    return {kTilePixels, kWidth, &pack<T>, &im2col<T>, &listTaps, &multiply<T>};
}

CpuKernels convolutionKernels(HWY_MAYBE_UNUSED Dtype dtype) {
#if HWY_TARGET == HWY_AVX3
    if (dtype == kBF16) return kernelsOf<BF16>();
#endif
    return kernelsOf<float>();
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

conv::CpuKernels conv::kernelsFor(cpu::Isa isa, Dtype dtype) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, convolutionKernels)(dtype);
}

} // namespace infini
#endif
