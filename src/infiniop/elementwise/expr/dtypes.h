#pragma once

#include "common/dtype.h"

namespace infini {

// What expressions take beside floats, and compute in I64.
inline constexpr DtypeSet kExactTypes{INFINI_DTYPE_BOOL, INFINI_DTYPE_I8,  INFINI_DTYPE_I16, kI32, kI64,
                                      INFINI_DTYPE_U8,   INFINI_DTYPE_U16, INFINI_DTYPE_U32};

} // namespace infini
