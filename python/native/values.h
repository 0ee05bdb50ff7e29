// Python's numbers and lists as the arguments of a C operator. Messages begin with `context`.
#pragma once

#include "library.h"

namespace infini::python {

using Value = infiniopValue_t;
using Bytes = std::vector<char>;

Value realOf(nb::handle number);
Value integerOf(const char *context, nb::handle number);

inline Value numberFor(const char *context, const infiniopParameterInfo_t &parameter, nb::handle number) {
    const bool isReal = parameter.dtype == INFINI_DTYPE_F32 || parameter.dtype == INFINI_DTYPE_F64;
    return isReal ? realOf(number) : integerOf(context, number);
}

// A list of exactly `count` numbers as a C array. Its elements are F32, F64, I32, or else of 64 bits.
Bytes arrayOf(const char *context, infiniDtype_t element, nb::handle list, int64_t count);

} // namespace infini::python
