// Lists an operator for <infiniop/introspection.h>. Its parameters' types come from its C functions, and its tensors
// from its Signature, so only the other parameters need names:
//   OPERATOR(Relu, Relu::kSignature);
//   OPERATOR(Sum, Sum::kSignature, .create = "dim dim_size keepdim", .run = "dim dim_size keepdim");
// A run's tensors come first. Where they do not, "*" marks the place of each, and "*name" also renames it.
#pragma once

#include "infiniop/core/signature.h"

#include <infiniop/introspection.h>

#include <algorithm>
#include <bit>
#include <span>
#include <tuple>

namespace infini::introspection {

struct ParameterNames {
    std::string_view create, run;
};

struct ParameterType {
    infiniopParameterKind_t kind;
    infiniDtype_t dtype = INFINI_DTYPE_INVALID;
    bool isWritable = false;
};

template <class T> constexpr infiniDtype_t dtypeOf() {
    static_assert(sizeof(T) <= sizeof(int64_t));
    if constexpr (std::is_enum_v<T>) {
        static_assert(sizeof(T) == sizeof(int));
        return INFINI_DTYPE_I32;
    } else if constexpr (std::is_same_v<T, bool>) {
        return INFINI_DTYPE_BOOL;
    } else if constexpr (std::is_floating_point_v<T>) {
        return sizeof(T) == 4 ? INFINI_DTYPE_F32 : INFINI_DTYPE_F64;
    } else {
        static_assert(std::is_integral_v<T>, "an operator takes numbers and pointers");
        constexpr infiniDtype_t kSigned[] = {INFINI_DTYPE_I8, INFINI_DTYPE_I16, INFINI_DTYPE_I32, INFINI_DTYPE_I64};
        constexpr infiniDtype_t kUnsigned[] = {INFINI_DTYPE_U8, INFINI_DTYPE_U16, INFINI_DTYPE_U32, INFINI_DTYPE_U64};
        return (std::is_signed_v<T> ? kSigned : kUnsigned)[std::countr_zero(sizeof(T))];
    }
}

// A tensor's data is told from other pointers later, by its place.
template <class T> constexpr ParameterType parameterType() {
    using Target = std::remove_const_t<std::remove_pointer_t<T>>;
    constexpr bool kIsWritable = !std::is_const_v<std::remove_pointer_t<T>>;
    if constexpr (!std::is_pointer_v<T>) {
        return {std::is_same_v<T, infiniDtype_t> ? INFINIOP_PARAMETER_DTYPE : INFINIOP_PARAMETER_NUMBER, dtypeOf<T>()};
    } else if constexpr (std::is_same_v<T, infiniopTensorDescriptor_t>) {
        return {INFINIOP_PARAMETER_TENSOR_DESCRIPTOR};
    } else if constexpr (std::is_same_v<Target, infiniopTensorDescriptor_t>) {
        return {INFINIOP_PARAMETER_TENSOR_DESCRIPTOR_ARRAY};
    } else if constexpr (std::is_same_v<T, const char *>) {
        return {INFINIOP_PARAMETER_TEXT};
    } else if constexpr (std::is_arithmetic_v<Target>) {
        return {INFINIOP_PARAMETER_NUMBER_ARRAY, dtypeOf<Target>(), kIsWritable};
    } else if constexpr (std::is_pointer_v<Target>) {
        return {INFINIOP_PARAMETER_POINTER_ARRAY};
    } else {
        return {kIsWritable ? INFINIOP_PARAMETER_POINTER : INFINIOP_PARAMETER_CONST_POINTER, INFINI_DTYPE_INVALID,
                kIsWritable};
    }
}

[[noreturn]] void refuseInteger(const infiniopParameterInfo_t &parameter, int64_t value);

template <class T> T argumentOf(const infiniopParameterInfo_t &parameter, infiniopValue_t value) {
    if constexpr (std::is_pointer_v<T>) {
        return static_cast<T>(const_cast<void *>(value.pointer));
    } else if constexpr (std::is_floating_point_v<T>) {
        return static_cast<T>(value.real);
    } else if constexpr (std::is_enum_v<T>) {
        return static_cast<T>(argumentOf<int>(parameter, value));
    } else {
        const auto narrowed = static_cast<T>(value.integer);
        if (static_cast<int64_t>(narrowed) != value.integer || (std::is_unsigned_v<T> && value.integer < 0))
            refuseInteger(parameter, value.integer);
        return narrowed;
    }
}

// The arguments that all create functions share, or all run functions.
struct Frame {
    infiniopHandle_t handle;
    InfiniopDescriptor **created;
    InfiniopDescriptor *descriptor;
    void *workspace;
    size_t workspaceSize;
    void *stream;
};

using Invoke = infiniStatus_t (*)(const infiniopFunctionInfo_t &, const Frame &, const infiniopValue_t *);

enum class Stage : uint8_t { kCreate, kRun, kRunWithWorkspace };

constexpr size_t leadingParameters(Stage stage) { return stage == Stage::kCreate ? 2 : stage == Stage::kRun ? 1 : 3; }
constexpr size_t sharedParameters(Stage stage) { return leadingParameters(stage) + (stage == Stage::kCreate ? 0 : 1); }

// Instantiated for each type of function, which many operators share.
template <Stage kStage, class Function, class Indices> struct Caller;
template <Stage kStage, class... All, size_t... kIndex>
struct Caller<kStage, infiniStatus_t(All...), std::index_sequence<kIndex...>> {
    template <size_t kOwn> using Own = std::tuple_element_t<leadingParameters(kStage) + kOwn, std::tuple<All...>>;

    static constexpr ParameterType kTypes[] = {parameterType<Own<kIndex>>()...};

    static infiniStatus_t invoke(const infiniopFunctionInfo_t &info, const Frame &frame,
                                 const infiniopValue_t *values) {
        const auto function = reinterpret_cast<infiniStatus_t (*)(All...)>(info.address);
        const auto call = [&](Own<kIndex>... own) {
            if constexpr (kStage == Stage::kCreate) {
                return function(frame.handle, frame.created, own...);
            } else if constexpr (kStage == Stage::kRun) {
                return function(frame.descriptor, own..., frame.stream);
            } else {
                return function(frame.descriptor, frame.workspace, frame.workspaceSize, own..., frame.stream);
            }
        };
        return call(argumentOf<Own<kIndex>>(info.parameters[kIndex], values[kIndex])...);
    }
};

template <Stage kStage, class... All>
auto callerOf(infiniStatus_t (*)(All...))
    -> Caller<kStage, infiniStatus_t(All...), std::make_index_sequence<sizeof...(All) - sharedParameters(kStage)>>;

// Removes and returns the first of some words that spaces separate.
constexpr std::string_view takeWord(std::string_view &words) {
    const std::string_view word = words.substr(0, words.find(' '));
    words.remove_prefix(std::min(words.size(), word.size() + 1));
    return word;
}

// Calls visit(type, name, the index of its tensor or -1) for each parameter. The name is empty if it is the tensor's.
// Returns whether the names and the Signature account for the parameters exactly.
template <class Visit>
constexpr bool matchParameters(std::span<const ParameterType> types, bool isRun, const Signature &signature,
                               std::string_view names, const Visit &visit) {
    const bool hasMarks = names.find('*') != std::string_view::npos;
    size_t tensor = 0;
    for (const ParameterType &type : types) {
        const bool isUnnamed =
            isRun ? !hasMarks && tensor < signature.count : type.kind == INFINIOP_PARAMETER_TENSOR_DESCRIPTOR;
        const std::string_view word = isUnnamed ? "*" : takeWord(names);
        if (word.empty()) return false;
        if (word[0] != '*') {
            visit(type, word, -1);
            continue;
        }
        const bool isPointer = type.kind != INFINIOP_PARAMETER_NUMBER && type.kind != INFINIOP_PARAMETER_DTYPE;
        if (tensor == signature.count || !isPointer) return false;
        if (isRun && signature.operands[tensor].access == Operand::kWrite && !type.isWritable) return false;
        visit(type, word.substr(1), static_cast<int>(tensor++));
    }
    return names.empty() && tensor == signature.count;
}

constexpr bool matches(std::span<const ParameterType> types, bool isRun, const Signature &signature,
                       std::string_view names) {
    return matchParameters(types, isRun, signature, names, [](const ParameterType &, std::string_view, int) {});
}

struct Function {
    const char *symbol;
    void (*address)();
    std::span<const ParameterType> types;
    Invoke invoke;
};

struct Definition {
    const char *name, *base;
    const Signature *signature;
    ParameterNames names;
    Function create, run;
    infiniStatus_t (*workspaceSize)(InfiniopDescriptor *, size_t *);
    infiniStatus_t (*destroy)(InfiniopDescriptor *);
};

// Null if there is no operator of that name.
const Signature *findOperator(std::string_view name, const infiniopOperatorInfo_t **info);

// Loading the library only links these into a list. The first query works out the rest.
struct Registration {
    explicit Registration(Definition (*define)()) noexcept;

    Definition (*define)();
    const Registration *next;
};

} // namespace infini::introspection

#define INFINI_LIST_OPERATOR(name, base, createFunction, runFunction, runStage, workspaceFunction, signature, ...)     \
    static const ::infini::introspection::Registration kRegistrationOf##name([] {                                      \
        namespace in = ::infini::introspection;                                                                        \
        using Create = decltype(in::callerOf<in::Stage::kCreate>(createFunction));                                     \
        using Run = decltype(in::callerOf<in::Stage::runStage>(runFunction));                                          \
        constexpr in::ParameterNames kNames{__VA_ARGS__};                                                              \
        static_assert(in::matches(Create::kTypes, false, signature, kNames.create),                                    \
                      "the Signature and .create do not match the parameters of " #createFunction);                    \
        static_assert(in::matches(Run::kTypes, true, signature, kNames.run),                                           \
                      "the Signature and .run do not match the parameters of " #runFunction);                          \
        return in::Definition{                                                                                         \
            #name,                                                                                                     \
            #base,                                                                                                     \
            &signature,                                                                                                \
            kNames,                                                                                                    \
            {#createFunction, reinterpret_cast<void (*)()>(createFunction), Create::kTypes, Create::invoke},           \
            {#runFunction, reinterpret_cast<void (*)()>(runFunction), Run::kTypes, Run::invoke},                       \
            workspaceFunction,                                                                                         \
            infiniopDestroy##base##Descriptor};                                                                        \
    })

// A further form of the operator `base`, whose functions are infiniopCreate<create>Descriptor and infiniop<run>.
#define OPERATOR_FORM(name, base, create, run, ...)                                                                    \
    INFINI_LIST_OPERATOR(name, base, infiniopCreate##create##Descriptor, infiniop##run, kRunWithWorkspace,             \
                         infiniopGet##base##WorkspaceSize, __VA_ARGS__)

#define OPERATOR(name, ...) OPERATOR_FORM(name, name, name, name, __VA_ARGS__)

#define OPERATOR_WITHOUT_WORKSPACE(name, ...)                                                                          \
    INFINI_LIST_OPERATOR(name, name, infiniopCreate##name##Descriptor, infiniop##name, kRun, nullptr, __VA_ARGS__)
