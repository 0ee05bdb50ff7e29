#include "infiniop/index/rows/rows.h"

#include "common/cpu/element.h"
#include "infiniop/devices/cpu/copy_kernels.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/devices/cpu/stream.h"
#include "infiniop/elementwise/check/check.h"

namespace infini::rows {
namespace {

// Whether each index, which is no padding, picks one element.
bool picksElements(const IndexedCopy &copy) {
    const Addressing &addressing = copy.addressing;
    return copy.row.extent == 1 && !copy.hasTwin && !addressing.scatters && addressing.pageSize == 1 &&
           addressing.type.isSigned && addressing.type.bytes >= 4 && addressing.range.least == 0 &&
           addressing.range.padding.most < addressing.range.padding.least;
}

using PickRun = void (*)(const IndexedCopy::Args &, const Cursor &, Loop::Dim, int64_t column, int64_t count,
                         int64_t step);

template <class Word, class Index>
void pickRun(const IndexedCopy::Args &args, const Cursor &at, Loop::Dim run, int64_t column, int64_t count,
             int64_t step) {
    Word *y = static_cast<Word *>(args.dst) + at[0];
    const Word *x = static_cast<const Word *>(args.src) + at[1];
    const Index *indices = static_cast<const Index *>(args.indices) + at[2];
    for (int64_t i = column; i < column + count; ++i)
        y[i * run.strides[0]] = x[i * run.strides[1] + indices[i * run.strides[2]] * step];
}

PlanFor<IndexedCopy> planElementPicks(const cpu::Device &device, const IndexedCopy &copy) {
    const Addressing &addressing = copy.addressing;
    const PickRun pick = cpu::withWord(copy.elementBytes, [&]<class Word>() -> PickRun {
        return addressing.type.bytes == 8 ? &pickRun<Word, int64_t> : &pickRun<Word, int32_t>;
    });
    const auto check = indices::planCheck(device, addressing.range, addressing.type, copy.points, 2);
    const cpu::Work work{copy.points.count(), cpu::grainFor(2 * copy.elementBytes + addressing.type.bytes)};
    Loop runs = copy.points;
    const Loop::Dim run = runs.take(0);
    return {.run = [=, step = addressing.pageStride](const IndexedCopy::Args &args, Context context) {
        check.run(args.indices, context);
        cpu::parallelFor(work, [&](int64_t begin, int64_t end, int /*thread*/) {
            forEachRun(runs, run.extent, begin, end, [&](const Cursor &at, int64_t column, int64_t count) {
                pick(args, at, run, column, count, step);
            });
        });
    }};
}

PlanFor<IndexedCopy> planIndexedCopyCpu(const cpu::Device &device, const IndexedCopy &copy) {
    if (picksElements(copy)) return planElementPicks(device, copy);
    const cpu::CopyRun copyRow = cpu::copyKernelsFor(device.isa, copy.elementBytes).run;
    const int64_t rowBytes = copy.row.extent * copy.elementBytes;
    const int64_t bytesPerPoint = (copy.hasTwin ? 4 : 2) * rowBytes;
    const bool large = device.shouldStream(copy.points.count(), bytesPerPoint);
    const cpu::Work work{copy.points.count(), cpu::grainFor(bytesPerPoint)};
    const int to = copy.addressing.scatters ? 1 : 0;
    const int from = 1 - to;
    const auto check = indices::planCheck(device, copy.addressing.range, copy.addressing.type, copy.points, 2);

    return {.run = [=](const IndexedCopy::Args &args, Context context) {
        check.run(args.indices, context);
        const Addressing &addressing = copy.addressing;
        cpu::parallelFor(work, [&](int64_t begin, int64_t end, int /*thread*/) {
            for (Cursor point(copy.points, begin); begin < end; point.next(), ++begin) {
                const int64_t index = readIndex(args.indices, point[2], addressing.type);
                if (!addressing.range.has(index)) continue;
                const int64_t place = index - addressing.range.least;
                const int64_t offsets[] = {
                    point[0], point[1] + addressing.offsetOf(place / addressing.pageSize, place % addressing.pageSize)};
                const auto copyBetween = [&](void *dst, const void *src) {
                    void *row = advance(dst, offsets[to] * copy.elementBytes);
                    copyRow(row, copy.row.strides[to], advance(src, offsets[from] * copy.elementBytes),
                            copy.row.strides[from], copy.row.extent, large && cpu::paysToStream(row, rowBytes));
                };
                copyBetween(args.dst, args.src);
                if (copy.hasTwin) copyBetween(args.twinDst, args.twinSrc);
            }
            cpu::finishStreaming(large);
        });
    }};
}

PlanFor<PaddingFill> planPaddingFillCpu(const cpu::Device & /*device*/, const PaddingFill &fill) {
    return {.run = [fill](const PaddingFill::Args &args, Context /*context*/) {
        fill.forEachPart(args, [](unsigned char *start, int64_t bytes) {
            cpu::parallelFor({bytes, cpu::grainFor(1)}, [&](int64_t begin, int64_t end, int /*thread*/) {
                std::fill(start + begin, start + end, 0);
            });
        });
    }};
}

} // namespace
} // namespace infini::rows

BACKEND(rows, IndexedCopy, cpu, planIndexedCopyCpu)
BACKEND(rows, PaddingFill, cpu, planPaddingFillCpu)
