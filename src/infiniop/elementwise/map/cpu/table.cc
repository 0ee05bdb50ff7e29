#include "infiniop/elementwise/map/cpu/table.h"

#include "common/cpu/element.h"
#include "common/immortal.h"
#include "infiniop/core/memo.h"

#include <hwy/highway.h>

#include <numeric>

namespace infini::elementwise {

namespace hn = hwy::HWY_NAMESPACE;

std::shared_ptr<const Table> Table::of(DenseKernel kernel, const Parameters &parameters) {
    static auto &tables = immortal<Memo<std::pair<uintptr_t, decltype(parameters.bytes)>, Table>>(64);
    return tables.get({reinterpret_cast<uintptr_t>(kernel), parameters.bytes},
                      [&] { return std::make_shared<Table>(kernel, parameters); });
}

Table::Table(DenseKernel kernel, const Parameters &parameters) {
    std::iota(results_.begin(), results_.end(), 0);
    kernel({results_.data(), {results_.data()}}, kSize, parameters, false);
}

// Scalar loads are as fast as the gather instruction at its best, and much faster on CPUs that microcode it.
void Table::lookUp(const Map::Args &operands, int64_t count, bool stream) const {
    auto *output = static_cast<uint16_t *>(operands.output);
    const auto *input = static_cast<const uint16_t *>(operands.inputs[0]);
    const hn::Full128<uint16_t> tag;
    constexpr int64_t kLanes = 8;
    constexpr int64_t kLine = cpu::kCacheLine / sizeof(uint16_t);
    int64_t i = 0;
    // Only whole cache lines are streamed.
    for (; stream && i < count && !isAligned(output + i, cpu::kCacheLine); ++i) output[i] = results_[input[i]];
    const int64_t streamedEnd = stream ? count - (count - i) % kLine : 0;
    for (; i + kLanes <= count; i += kLanes) {
        auto found = hn::Zero(tag);
#pragma GCC unroll 8
        for (int lane = 0; lane < kLanes; ++lane) found = hn::InsertLane(found, lane, results_[input[i + lane]]);
        i < streamedEnd ? hn::Stream(found, tag, output + i) : hn::StoreU(found, tag, output + i);
    }
    for (; i < count; ++i) output[i] = results_[input[i]];
}

} // namespace infini::elementwise
