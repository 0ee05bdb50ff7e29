#include "infiniop/copy/indexed.h"

#include "infiniop/copy/cpu/kernels.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/devices/cpu/stream.h"

namespace infini::copy {
namespace {

// `distinct` walks the indices once each.
void requireInRange(const IndexedCopy &copy, const Loop &distinct, const void *indices) {
    const Addressing &addressing = copy.addressing;
    Cursor point(distinct, 0);
    for (int64_t i = 0; i < distinct.count(); point.next(), ++i) {
        const int64_t index = readIndex(indices, point[2], addressing.type);
        REQUIRE(addressing.has(index) || (index < 0 && copy.negativeIsPadding), kBadParam, "{} holds {}; need {} to {}",
                copy.indicesName, index, addressing.first, addressing.first + addressing.count - 1);
    }
}

Loop withoutRepeatedIndices(Loop points) {
    for (int d = points.rank(); d-- > 0;) {
        if (points.dims()[d].strides[2] == 0) points.take(d);
    }
    return points;
}

PlanFor<IndexedCopy> planIndexedOnCpu(const cpu::Device &device, const IndexedCopy &copy) {
    const RunKernel copyRow = kernelsFor(device.isa, copy.elementBytes).run;
    const int64_t rowBytes = copy.row.extent * copy.elementBytes;
    const int64_t bytesPerPoint = (copy.hasTwin ? 4 : 2) * rowBytes;
    const bool large = device.shouldStream(copy.points.count(), bytesPerPoint);
    const cpu::Work work{copy.points.count(), cpu::grainFor(bytesPerPoint)};
    const int to = copy.addressing.scatters ? 1 : 0;
    const int from = 1 - to;
    const Loop distinct = copy.indicesName != nullptr ? withoutRepeatedIndices(copy.points) : Loop();

    return {.run = [=](const IndexedCopy::Args &args, Context /*context*/) {
        if (copy.indicesName != nullptr) requireInRange(copy, distinct, args.indices);
        const Addressing &addressing = copy.addressing;
        cpu::parallelFor(work, [&](int64_t begin, int64_t end, int /*thread*/) {
            for (Cursor point(copy.points, begin); begin < end; point.next(), ++begin) {
                const int64_t index = readIndex(args.indices, point[2], addressing.type);
                if (!addressing.has(index)) continue;
                const int64_t place = index - addressing.first;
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

} // namespace
} // namespace infini::copy

BACKEND(copy, IndexedCopy, cpu, planIndexedOnCpu)
