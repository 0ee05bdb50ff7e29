// Argwhere and MaskedSelect, whose results have a size that no plan can know.
#pragma once

#include "library.h"

namespace infini::python {

// The coordinates of the non-zero elements if `mask` is None, or else the elements that it selects.
nb::object compact(nb::handle input, nb::handle mask);

} // namespace infini::python
