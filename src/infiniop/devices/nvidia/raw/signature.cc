#include "infiniop/devices/nvidia/raw/signature.h"

#include "common/dtype.h"

#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <utility>

namespace infini::raw {
namespace {

// Identifiers, numbers, and single other characters.
std::vector<std::string_view> tokensOf(std::string_view text) {
    const auto isWord = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    std::vector<std::string_view> tokens;
    while (!text.empty()) {
        const size_t length = std::max<size_t>(std::ranges::find_if_not(text, isWord) - text.begin(), 1);
        if (std::isspace(static_cast<unsigned char>(text[0])) == 0) tokens.push_back(text.substr(0, length));
        text.remove_prefix(length);
    }
    return tokens;
}

// Of a demangled type, without its spaces and qualifiers.
Dtype dtypeSpelled(std::string_view type) {
    static constexpr std::pair<std::string_view, Dtype> kSpellings[] = {{"bool", INFINI_DTYPE_BOOL},
                                                                        {"signedchar", INFINI_DTYPE_I8},
                                                                        {"short", INFINI_DTYPE_I16},
                                                                        {"int", kI32},
                                                                        {"long", kI64},
                                                                        {"longlong", kI64},
                                                                        {"unsignedchar", INFINI_DTYPE_U8},
                                                                        {"unsignedshort", INFINI_DTYPE_U16},
                                                                        {"unsignedint", INFINI_DTYPE_U32},
                                                                        {"unsignedlong", INFINI_DTYPE_U64},
                                                                        {"unsignedlonglong", INFINI_DTYPE_U64},
                                                                        {"float", kF32},
                                                                        {"double", kF64},
                                                                        {"__half", kF16},
                                                                        {"infiniop::Half<infini::F16>", kF16},
                                                                        {"__nv_bfloat16", kBF16},
                                                                        {"infiniop::Half<infini::BF16>", kBF16}};
    const auto *found = std::ranges::find(kSpellings, type, [](const auto &entry) { return entry.first; });
    return found != std::end(kSpellings) ? found->second : INFINI_DTYPE_INVALID;
}

ParameterType parameterSpelled(std::string_view type, bool isConst) {
    constexpr std::string_view kView = "infiniop::TensorView<";
    if (type.ends_with('*')) {
        return {isConst ? INFINIOP_ARGUMENT_TENSOR : INFINIOP_ARGUMENT_WRITABLE_TENSOR,
                dtypeSpelled(type.substr(0, type.size() - 1))};
    }
    if (!type.starts_with(kView)) return {INFINIOP_ARGUMENT_VALUE, dtypeSpelled(type)};
    return {isConst ? INFINIOP_ARGUMENT_VIEW : INFINIOP_ARGUMENT_WRITABLE_VIEW,
            dtypeSpelled(type.substr(kView.size(), type.rfind(',') - kView.size()))};
}

} // namespace

std::vector<std::string> unlistedKernelsIn(std::string_view text, std::span<const std::string> expressions) {
    const auto isListed = [&](std::string_view name) {
        return std::ranges::any_of(expressions, [&](const std::string &expression) {
            return std::ranges::count(tokensOf(expression), name) > 0;
        });
    };
    const std::vector<std::string_view> tokens = tokensOf(text);
    std::vector<std::string> names;
    bool isAfterGlobal = false;
    for (size_t i = 0; i + 1 < tokens.size(); ++i) {
        const std::string_view token = tokens[i];
        isAfterGlobal = token == "__global__" || (isAfterGlobal && token != ";" && token != "{");
        if (!isAfterGlobal || tokens[i + 1] != "(" || std::isalpha(static_cast<unsigned char>(token[0])) == 0) continue;
        isAfterGlobal = false;
        const bool isDeclared = tokens[i - 1] == "void" || tokens[i - 1] == "__global__" || tokens[i - 1] == ")";
        if (isDeclared && !isListed(token) && std::ranges::count(names, token) == 0) names.emplace_back(token);
    }
    return names;
}

// The text is C++11, with names that a user's macros leave alone.
Probes::Probes(std::span<const std::string> listed, std::span<const std::string> unlisted)
    : text("\n\ntemplate <class> __global__ void infiniop_probe() {}\n"
           "template <class... _Ps> __device__ auto infiniop_pointer(int, void (*)(_Ps...)) -> void (*)(_Ps...);\n") {
    const auto add = [&](const std::string &kernel) {
        text += fmt::format("template <class _Tp> __device__ auto infiniop_type{0}(_Tp __t) -> "
                            "decltype(infiniop_pointer(__t, {1}));\n__device__ void infiniop_type{0}(...);\n",
                            expressions.size(), kernel);
        expressions.push_back(fmt::format("infiniop_probe<decltype(infiniop_type{}(0))>", expressions.size()));
    };
    for (const std::string &kernel : listed) add(kernel);
    for (const std::string &name : unlisted) {
        // A qualified name is looked up through a using-directive only if it is not declared, as in a comment.
        text += fmt::format("namespace infiniop_absent{0} {{ enum {{ {1} }}; }} using namespace infiniop_absent{0};\n",
                            expressions.size(), name);
        add("::" + name);
    }
}

std::optional<Signature> signatureIn(const std::string &symbol) {
    const std::unique_ptr<char, void (*)(void *)> demangled(
        abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
    constexpr std::string_view kStart = "void infiniop_probe<void (*)(";
    const std::string_view text = demangled ? demangled.get() : "";
    if (!text.starts_with(kStart)) return std::nullopt;

    Signature signature;
    std::string type;
    bool isConst = false;
    int depth = 0;
    for (const std::string_view token : tokensOf(text.substr(kStart.size()))) {
        if (depth == 0 && (token == "," || token == ")")) {
            if (!type.empty()) signature.push_back(parameterSpelled(type, std::exchange(isConst, false)));
            if (token == ")") break;
            type.clear();
        } else if (token == "const") {
            isConst = true;
        } else if (token != "volatile" && token != "restrict") {
            type += token;
            if (token == "<" || token == "(") ++depth;
            if (token == ">" || token == ")") --depth;
        }
    }
    return signature;
}

} // namespace infini::raw
