#include "plain.h"

#include <unordered_map>

namespace infini::python {
namespace {

// From infiniop._arrays; None for most types.
nb::handle converterOf(nb::handle type) {
    // Guarded by the GIL. The types are kept, so that no other takes their addresses.
    static auto &converters = *new std::unordered_map<PyObject *, nb::object>();
    if (const auto found = converters.find(type.ptr()); found != converters.end()) return found->second;
    const nb::object converter = nb::module_::import_("infiniop._arrays").attr("converter_for")(type);
    return converters.emplace(type.inc_ref().ptr(), converter).first->second;
}

nb::object plainItem(nb::handle value) {
    if (value.is_none() || PyLong_CheckExact(value.ptr()) || PyFloat_CheckExact(value.ptr())) return {};
    if (const nb::handle converter = converterOf(value.type()); !converter.is_none()) return converter(value);
    if (PyUnicode_Check(value.ptr()) != 0) {
        Py_ssize_t size = 0;
        const char *text = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
        if (text == nullptr) throw nb::python_error();
        requireNoNul("an argument", {text, static_cast<size_t>(size)});
    }
    return {};
}

} // namespace

nb::object plainValue(nb::handle value) {
    const bool isList = PyList_Check(value.ptr()) != 0;
    if (!isList && PyTuple_Check(value.ptr()) == 0) return plainItem(value);
    nb::object items;
    for (size_t i = 0; i < nb::len(value); ++i) {
        if (const nb::object item = plainItem(value[i]); item.is_valid()) {
            if (!items.is_valid()) items = nb::steal(PySequence_List(value.ptr()));
            items[i] = item;
        }
    }
    return isList || !items.is_valid() ? items : nb::tuple(items);
}

void requireNoNul(std::string_view what, std::string_view text) {
    if (const size_t at = text.find('\0'); at != std::string_view::npos) {
        throw Failure{INFINI_STATUS_BAD_PARAM,
                      std::string(what) + ": a string has a NUL character at index " + std::to_string(at)};
    }
}

} // namespace infini::python
