#include "infiniop/elementwise/cpu/table.h"

#include "common/immortal.h"
#include "infiniop/core/memo.h"

#include <numeric>

namespace infini::elementwise {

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
void Table::lookUp(const Map::Args &operands, int64_t count) const {
    auto *output = static_cast<uint16_t *>(operands.output);
    const auto *input = static_cast<const uint16_t *>(operands.inputs[0]);
    int64_t i = 0;
#pragma GCC unroll 4
    for (; i + 2 <= count; i += 2) {
        const uint32_t pair = results_[input[i]] | uint32_t{results_[input[i + 1]]} << 16;
        std::memcpy(output + i, &pair, sizeof(pair));
    }
    if (i < count) output[i] = results_[input[i]];
}

} // namespace infini::elementwise
