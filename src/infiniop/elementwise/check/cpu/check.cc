#include "infiniop/elementwise/check/check.h"
#include "infiniop/devices/cpu/device.h"
#include "infiniop/devices/cpu/parallel.h"

namespace infini::indices {
namespace {

// Has no branch, so that it keeps up with memory. An index outside sets the sign of one of its two distances.
template <class Index> bool areAllWithin(const Index *indices, int64_t count, const IndexRange &range) {
    const auto least = static_cast<uint64_t>(range.least);
    const auto most = static_cast<uint64_t>(range.most);
    uint64_t signs = 0;
#pragma omp simd reduction(| : signs)
    for (int64_t i = 0; i < count; ++i) {
        const auto index = static_cast<uint64_t>(int64_t{indices[i]});
        signs |= (index - least) | (most - index);
    }
    return signs >> 63 == 0;
}

bool isPlainlyValid(const Check &check, const void *indices, int64_t stride, int64_t count) {
    if (stride != 1 || !check.type.isSigned || check.type.bytes < 4) return false;
    return check.type.bytes == 8 ? areAllWithin(static_cast<const int64_t *>(indices), count, check.range)
                                 : areAllWithin(static_cast<const int32_t *>(indices), count, check.range);
}

PlanFor<Check> checkOnCpu(const cpu::Device & /*device*/, const Check &check) {
    Loop rows = check.loop;
    const Loop::Dim row = rows.take(0);
    // Calls visit(index) for those of the indices [begin, end) that are neither valid nor padding.
    const auto forEachFault = [=](const void *data, int64_t begin, int64_t end, const auto &visit) {
        forEachRun(rows, row.extent, begin, end, [&](const Cursor &at, int64_t column, int64_t count) {
            const void *first = advance(data, (at[0] + column * row.strides[0]) * check.type.bytes);
            if (isPlainlyValid(check, first, row.strides[0], count)) return;
            for (int64_t i = 0; i < count; ++i) {
                if (const int64_t index = readIndex(first, i * row.strides[0], check.type); check.range.refuses(index))
                    visit(index);
            }
        });
    };
    const cpu::Work work{check.loop.count(), cpu::grainFor(check.type.bytes)};
    return {.run = [=, range = check.range](const void *data, Context /*context*/) {
        if (data == nullptr) return;
        std::atomic<bool> found{false};
        cpu::parallelFor(work, [&](int64_t begin, int64_t end, int /*thread*/) {
            forEachFault(data, begin, end, [&](int64_t /*index*/) { found.store(true, std::memory_order_relaxed); });
        });
        if (found) forEachFault(data, 0, work.count, [&](int64_t index) { range.require(index); });
    }};
}

} // namespace
} // namespace infini::indices

BACKEND(indices, Check, cpu, checkOnCpu)
