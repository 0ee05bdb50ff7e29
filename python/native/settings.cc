#include "settings.h"

#include "plain.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace infini::python {

template <class T> Bytes arrayOf(const Entry &entry, nb::handle list, int64_t count) {
    std::vector<T> items;
    if (!nb::try_cast(list, items) || std::ssize(items) != count) {
        throw Failure{INFINI_STATUS_BAD_PARAM, std::string(entry.name) + ": each list of scalars needs " +
                                                   std::to_string(count) + " numbers of its type"};
    }
    const auto *bytes = reinterpret_cast<const char *>(items.data());
    return {bytes, bytes + count * sizeof(T)};
}
template Bytes arrayOf<float>(const Entry &, nb::handle, int64_t);
template Bytes arrayOf<int>(const Entry &, nb::handle, int64_t);
template Bytes arrayOf<int64_t>(const Entry &, nb::handle, int64_t);

Settings::Settings(const Entry &entry, std::vector<Value> layouts, const nb::list &scalars)
    : entry_(entry), layouts_(std::move(layouts)) {
    size_t tensor = 0;
    size_t scalar = 0;
    for (const Parameter &parameter : entry.createParameters) {
        if (parameter.slot == Slot::kLayout) {
            values_.push_back(layouts_.at(tensor++));
            continue;
        }
        if (scalar == scalars.size()) throw std::logic_error("a step has too few settings");
        if (parameter.slot == Slot::kLayouts) { // All the other tensors. The next setting counts them.
            if (nb::cast<size_t>(scalars[scalar]) != layouts_.size() - tensor)
                throw Failure{INFINI_STATUS_BAD_PARAM,
                              std::string(entry.name) + ": num_inputs does not count the inputs"};
            values_.push_back({layouts_.data() + std::exchange(tensor, layouts_.size())});
        } else if (parameter.slot == Slot::kFloat || parameter.slot == Slot::kInteger) {
            values_.push_back(scalarFor(entry, parameter, scalars[scalar++]));
        } else {
            values_.push_back(arrayAt(scalars, scalar++, parameter.slot));
        }
    }
    if (tensor != layouts_.size() || scalar != scalars.size()) throw std::logic_error("a step has too many arguments");
}

// A text or a list. Its length is implied by other arguments, so zeros follow it further than any operator reads.
Value Settings::arrayAt(const nb::list &scalars, size_t position, Slot slot) {
    constexpr size_t kFarthestRead = 1024;
    const nb::handle setting = scalars[position];
    if (setting.is_none()) return {nullptr};
    Bytes &bytes = arrays_.emplace_back();
    if (slot == Slot::kText) {
        std::string text;
        if (!nb::try_cast(setting, text)) throw nb::type_error("need a string");
        requireNoNul(entry_.name, text);
        bytes.assign(text.begin(), text.end());
    } else {
        // These two take a void * to something else than 64-bit integers.
        const std::string_view name = entry_.name;
        const bool isInt = slot == Slot::kIntegers || name == "Pad";
        const bool isReal = name == "Interpolate" && position == 2;
        const bool isCounted = slot == Slot::kSizes && position + 1 < scalars.size();
        const auto count =
            nb::cast<int64_t>(isCounted ? nb::object(scalars[position + 1]) : nb::int_(nb::len(setting)));
        bytes = (isReal ? arrayOf<double> : isInt ? arrayOf<int> : arrayOf<int64_t>)(entry_, setting, count);
    }
    bytes.resize(bytes.size() + kFarthestRead);
    return {bytes.data()};
}

} // namespace infini::python
