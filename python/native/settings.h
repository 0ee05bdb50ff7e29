// Turns a step's Python values into the arguments of a create function.
#pragma once

#include "entries.h"

namespace infini::python {

using Bytes = std::vector<char>;

// A list of exactly `count` numbers as a C array. T is float, double, int or int64_t.
template <class T> Bytes arrayOf(const Entry &entry, nb::handle list, int64_t count);

class Settings {
public:
    Settings(const Entry &entry, std::vector<Value> layouts, const nb::list &scalars);

    const Value *values() const { return values_.data(); }

private:
    Value arrayAt(const nb::list &scalars, size_t position, Slot slot);

    const Entry &entry_;
    std::vector<Value> values_;
    std::vector<Value> layouts_;
    std::vector<Bytes> arrays_;
};

} // namespace infini::python
