#pragma once

#include "library.h"

namespace infini::python {

// infiniopGetPackedLayout, for five Views or None. Returns the words of the struct.
std::vector<int64_t> packedLayout(const std::string &device, const nb::list &parts, const std::string &format,
                                  int64_t inFeatures);

} // namespace infini::python
