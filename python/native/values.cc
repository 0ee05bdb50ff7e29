#include "values.h"

#include <nanobind/stl/vector.h>

namespace infini::python {
namespace {

template <class T> Bytes bytesOfList(const char *context, nb::handle list, int64_t count) {
    std::vector<T> items;
    if (!nb::try_cast(list, items) || std::ssize(items) != count) {
        throw Failure{INFINI_STATUS_BAD_PARAM, std::string(context) + ": each list of scalars needs " +
                                                   std::to_string(count) + " numbers of its type"};
    }
    const auto *bytes = reinterpret_cast<const char *>(items.data());
    return {bytes, bytes + count * sizeof(T)};
}

} // namespace

Value realOf(nb::handle number) {
    const double real = PyFloat_AsDouble(number.ptr());
    if (real == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    return {.real = real};
}

Value integerOf(const char *context, nb::handle number) {
    int overflow = 0;
    const int64_t integer = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
    if (overflow != 0) PyErr_Format(PyExc_OverflowError, "%s: %S does not fit in int64", context, number.ptr());
    if (integer == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    return {.integer = integer};
}

Bytes arrayOf(const char *context, infiniDtype_t element, nb::handle list, int64_t count) {
    switch (element) {
    case INFINI_DTYPE_F32: return bytesOfList<float>(context, list, count);
    case INFINI_DTYPE_F64: return bytesOfList<double>(context, list, count);
    case INFINI_DTYPE_I32: return bytesOfList<int>(context, list, count);
    default: return bytesOfList<int64_t>(context, list, count);
    }
}

} // namespace infini::python
