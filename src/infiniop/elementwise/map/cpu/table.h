#pragma once

#include "infiniop/elementwise/map/cpu/kernels.h"

namespace infini::elementwise {

// A unary formula's results for all 65,536 inputs of a 16-bit type. Looking them up gives the kernel's own bits, in
// about a third of the time that an exponential takes.
class Table {
public:
    static constexpr int64_t kSize = 1 << 16;

    // Built on first use, and shared.
    static std::shared_ptr<const Table> of(DenseKernel kernel, const Parameters &parameters);
    Table(DenseKernel kernel, const Parameters &parameters);

    void lookUp(const Map::Args &operands, int64_t count, bool stream) const;

private:
    std::array<uint16_t, kSize> results_{};
};

} // namespace infini::elementwise
