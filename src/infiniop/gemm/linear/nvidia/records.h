#pragma once

#include "infiniop/gemm/linear/layout.h"
#include "infiniop/gemm/mixed/nvidia/gemm.h"

namespace infini::linear {

mixed::Source sourceOf(const nvidia::Device &device, const Records &records);

// With the slots as K.
inline mixed::Extents extentsOf(const Layout &layout) {
    return {static_cast<int>(layout.columns), static_cast<int>(layout.slots()), static_cast<int>(layout.groups),
            static_cast<int>(layout.groupSize)};
}

} // namespace infini::linear
