#include "settings.h"

#include "plain.h"

#include <nanobind/stl/string.h>

namespace infini::python {
namespace {

// A void * of the headers points to 64-bit integers, but for these two.
infiniDtype_t elementOf(std::string_view name, const infiniopParameterInfo_t &parameter) {
    if (parameter.kind == INFINIOP_PARAMETER_NUMBER_ARRAY) return parameter.dtype;
    if (name == "Pad") return INFINI_DTYPE_I32;
    const bool isReal = name == "Interpolate" && std::string_view(parameter.name) == "scale_factor";
    return isReal ? INFINI_DTYPE_F64 : INFINI_DTYPE_I64;
}

} // namespace

Settings::Settings(const infiniopOperatorInfo_t &info, std::vector<Value> layouts, const nb::list &scalars)
    : name_(info.name), layouts_(std::move(layouts)) {
    size_t tensor = 0;
    size_t scalar = 0;
    for (const infiniopParameterInfo_t &parameter : parametersOf(info.create)) {
        if (parameter.kind == INFINIOP_PARAMETER_TENSOR_DESCRIPTOR) {
            values_.push_back(layouts_.at(tensor++));
            continue;
        }
        if (scalar == scalars.size()) throw std::logic_error("a step has too few settings");
        if (parameter.kind == INFINIOP_PARAMETER_TENSOR_DESCRIPTOR_ARRAY) { // The others. The next setting counts them.
            if (nb::cast<size_t>(scalars[scalar]) != layouts_.size() - tensor)
                throw Failure{INFINI_STATUS_BAD_PARAM, std::string(name_) + ": num_inputs does not count the inputs"};
            values_.push_back({layouts_.data() + std::exchange(tensor, layouts_.size())});
        } else if (parameter.kind == INFINIOP_PARAMETER_NUMBER || parameter.kind == INFINIOP_PARAMETER_DTYPE) {
            values_.push_back(numberFor(name_, parameter, scalars[scalar++]));
        } else {
            values_.push_back(arrayAt(scalars, scalar++, parameter));
        }
    }
    if (tensor != layouts_.size() || scalar != scalars.size()) throw std::logic_error("a step has too many arguments");
}

// A text or a list. Its length is implied by other arguments, so zeros follow it further than any operator reads.
Value Settings::arrayAt(const nb::list &scalars, size_t position, const infiniopParameterInfo_t &parameter) {
    constexpr size_t kFarthestRead = 1024;
    const nb::handle setting = scalars[position];
    if (setting.is_none()) return {nullptr};
    Bytes &bytes = arrays_.emplace_back();
    if (parameter.kind == INFINIOP_PARAMETER_TEXT) {
        std::string text;
        if (!nb::try_cast(setting, text)) throw nb::type_error("need a string");
        requireNoNul(name_, text);
        bytes.assign(text.begin(), text.end());
    } else {
        const bool isCounted = parameter.dtype == INFINI_DTYPE_U64 && position + 1 < scalars.size();
        const auto count =
            nb::cast<int64_t>(isCounted ? nb::object(scalars[position + 1]) : nb::int_(nb::len(setting)));
        bytes = arrayOf(name_, elementOf(name_, parameter), setting, count);
    }
    bytes.resize(bytes.size() + kFarthestRead);
    return {bytes.data()};
}

} // namespace infini::python
