#include "entries.h"

#include "operator_list.h"

#include <algorithm>
#include <limits>

namespace infini::python {
namespace {

template <class T> Parameter parameterOf() {
    if constexpr (std::is_same_v<T, infiniopTensorDescriptor_t>)
        return {Slot::kLayout};
    else if constexpr (std::is_same_v<T, void *>)
        return {Slot::kOutput};
    else if constexpr (std::is_same_v<T, const void *>)
        return {Slot::kInput};
    else if constexpr (std::is_same_v<T, const float *>)
        return {Slot::kFloats};
    else if constexpr (std::is_same_v<T, const int *>)
        return {Slot::kIntegers};
    else if constexpr (std::is_same_v<T, size_t *>)
        return {Slot::kSizes};
    else if constexpr (std::is_same_v<T, const char *>)
        return {Slot::kText};
    else if constexpr (std::is_same_v<T, infiniopTensorDescriptor_t *>)
        return {Slot::kLayouts};
    else if constexpr (std::is_same_v<T, const void **>)
        return {Slot::kInputs};
    else if constexpr (std::is_same_v<T, infiniDtype_t>)
        return {Slot::kValueType};
    else if constexpr (std::is_floating_point_v<T>)
        return {Slot::kFloat};
    else if constexpr (std::is_enum_v<T>)
        return parameterOf<int>();
    else {
        using Limits = std::numeric_limits<T>;
        return {Slot::kInteger, Limits::min(), static_cast<int64_t>(std::min<uint64_t>(Limits::max(), INT64_MAX))};
    }
}

template <class T> T argumentOf(Value value) {
    if constexpr (std::is_pointer_v<T>) {
        return static_cast<T>(const_cast<void *>(value.pointer));
    } else if constexpr (std::is_floating_point_v<T>) {
        return static_cast<T>(value.real);
    } else {
        return static_cast<T>(value.integer);
    }
}

// The parameters of a function, without kFirst leading and kLast trailing ones.
template <auto kFunction, size_t kFirst, size_t kLast> struct Middle {
    template <class... All> static std::tuple<All...> tupleOf(infiniStatus_t (*)(All...));
    using All = decltype(tupleOf(kFunction));
    template <size_t kIndex> using At = std::tuple_element_t<kFirst + kIndex, All>;
    using Indices = std::make_index_sequence<std::tuple_size_v<All> - kFirst - kLast>;

    static std::vector<Parameter> parameters() {
        return []<size_t... kIndex>(std::index_sequence<kIndex...>) {
            return std::vector{parameterOf<At<kIndex>>()...};
        }
        (Indices());
    }

    // Calls call(those arguments).
    template <class Call> static infiniStatus_t apply(const Value *values, const Call &call) {
        return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
            return call(argumentOf<At<kIndex>>(values[kIndex])...);
        }
        (Indices());
    }
};

template <auto kCreate, auto kWorkspaceSize, auto kRun, auto kDestroy>
Entry entryOf(const char *name, const char *createDeclaration, const char *runDeclaration) {
    constexpr bool kHasWorkspace = !std::is_null_pointer_v<decltype(kWorkspaceSize)>;
    using Create = Middle<kCreate, 2, 0>;
    using Run = Middle<kRun, kHasWorkspace ? 3 : 1, 1>;
    const auto create = [](infiniopHandle_t handle, InfiniopDescriptor **created, const Value *values) {
        return Create::apply(values, [&](auto... arguments) { return kCreate(handle, created, arguments...); });
    };
    const auto run = [](InfiniopDescriptor *descriptor, Workspace workspace, const Value *values, void *stream) {
        return Run::apply(values, [&](auto... arguments) {
            if constexpr (std::is_null_pointer_v<decltype(kWorkspaceSize)>) {
                return kRun(descriptor, arguments..., stream);
            } else {
                return kRun(descriptor, workspace.memory, workspace.size, arguments..., stream);
            }
        });
    };
    return {name, createDeclaration, runDeclaration, Create::parameters(), Run::parameters(), create, kWorkspaceSize,
            run,  kDestroy};
}

} // namespace

std::span<const Entry> Entry::all() {
#define INFINI_ENTRY(name, workspaceSize, run, destroy, createDeclaration, runDeclaration)                             \
    entryOf<infiniopCreate##name##Descriptor, workspaceSize, run, destroy>(#name, createDeclaration, runDeclaration),
    static const std::vector<Entry> kAll{INFINI_OPERATORS(INFINI_ENTRY)};
#undef INFINI_ENTRY
    return kAll;
}

const Entry &Entry::named(std::string_view name) {
    const auto found = std::ranges::find(all(), name, &Entry::name);
    if (found == all().end()) throw Failure{INFINI_STATUS_BAD_PARAM, "there is no operator " + std::string(name)};
    return *found;
}

Value scalarFor(const Entry &entry, const Parameter &parameter, nb::handle number) {
    if (parameter.slot == Slot::kFloat) {
        const double real = PyFloat_AsDouble(number.ptr());
        if (real == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
        return {.real = real};
    }
    int overflow = 0;
    const int64_t integer = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
    if (overflow != 0) PyErr_Format(PyExc_OverflowError, "%s: %S does not fit in int64", entry.name, number.ptr());
    if (integer == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    if (integer < parameter.least || integer > parameter.most) {
        throw Failure{INFINI_STATUS_BAD_PARAM, std::string(entry.name) + ": " + std::to_string(integer) +
                                                   " is outside the range of its parameter"};
    }
    return {.integer = integer};
}

} // namespace infini::python
