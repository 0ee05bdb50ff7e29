#include "common/cpu/element.h"
#include "infiniop/devices/cpu/device.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/elementwise/check/check.h"
#include "infiniop/index/gather/gather.h"

namespace infini::gathering {
namespace {

// Bound by the latency of memory, so the loop asks for elements well before it needs them.
template <class Word, class Index, class OffsetOf>
void takeRun(Word *y, int64_t yStride, const Word *x, int64_t elements, const Index *indices, int64_t indexStride,
             int64_t count, const OffsetOf &offsetOf) {
    constexpr int64_t kAhead = 32;
    const auto addressOf = [&](int64_t i) {
        const int64_t index = indices[i * indexStride];
        return x + offsetOf(index < 0 ? index + elements : index);
    };
    for (int64_t i = 0; i < count; ++i) {
        if (i + kAhead < count) __builtin_prefetch(addressOf(i + kAhead));
        y[i * yStride] = *addressOf(i);
    }
}

template <class Word, class Index> PlanFor<Take> planTake(const cpu::Device &device, const Take &take) {
    const auto check = indices::planCheck(device, take.range, take.indexType, take.points, 1);
    Loop rows = take.points;
    const Loop::Dim row = rows.take(0);
    const cpu::Work work{take.points.count(), cpu::grainFor(cpu::kCacheLine / 2)};
    return {.run = [=, elements = take.elements](const Take::Args &args, Context context) {
        check.run(args.indices, context);
        cpu::parallelFor(work, [&](int64_t begin, int64_t end, int /*thread*/) {
            forEachRun(rows, row.extent, begin, end, [&](const Cursor &at, int64_t column, int64_t count) {
                const auto run = [&](const auto &offsetOf) {
                    takeRun(static_cast<Word *>(args.y) + at[0] + column * row.strides[0], row.strides[0],
                            static_cast<const Word *>(args.x), elements.count(),
                            static_cast<const Index *>(args.indices) + at[1] + column * row.strides[1], row.strides[1],
                            count, offsetOf);
                };
                if (elements.rank() != 1) return run([&](int64_t index) { return elements.offsetsAt(index)[1]; });
                run([stride = elements.dims()[0].strides[1]](int64_t index) { return index * stride; });
            });
        });
    }};
}

PlanFor<Take> planTakeCpu(const cpu::Device &device, const Take &take) {
    return cpu::withWord(take.elementBytes, [&]<class Word>() {
        return take.indexType.bytes == 8 ? planTake<Word, int64_t>(device, take)
                                         : planTake<Word, int32_t>(device, take);
    });
}

} // namespace
} // namespace infini::gathering

BACKEND(gathering, Take, cpu, planTakeCpu)
