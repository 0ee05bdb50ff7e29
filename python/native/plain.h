// Numbers and strings as Python's own types, so that no later conversion drops a part of one.
#pragma once

#include "library.h"

namespace infini::python {

// A NumPy scalar becomes Python's, in a list or a tuple too. Throws for a complex number, and for a string with a NUL.
// Null for whatever can stay as it is.
nb::object plainValue(nb::handle value);

// C would take a NUL for the string's end. `what` names it in the error.
void requireNoNul(std::string_view what, std::string_view text);

} // namespace infini::python
