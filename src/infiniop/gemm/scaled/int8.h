// I8 by I8, with a scale for each row and each column. It is a packed GEMM, unless the device has a better way.
#pragma once

#include "infiniop/gemm/packed/packed.h"

namespace infini::scaled {

struct Int8Problem {
    using Args = packed::Args;

    packed::Problem gemm;
};

} // namespace infini::scaled
