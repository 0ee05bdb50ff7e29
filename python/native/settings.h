// Turns a step's Python values into the arguments of a create function.
#pragma once

#include "values.h"

namespace infini::python {

class Settings {
public:
    Settings(const infiniopOperatorInfo_t &info, std::vector<Value> layouts, const nb::list &scalars);

    const Value *values() const { return values_.data(); }

private:
    Value arrayAt(const nb::list &scalars, size_t position, const infiniopParameterInfo_t &parameter);

    const char *name_;
    std::vector<Value> values_;
    std::vector<Value> layouts_;
    std::vector<Bytes> arrays_;
};

} // namespace infini::python
