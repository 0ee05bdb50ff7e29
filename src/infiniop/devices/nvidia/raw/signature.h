// The types of a kernel's parameters, of which the driver knows only the sizes. The source gains a probe for each
// kernel: an empty kernel whose template argument is that kernel's type, and whose mangled name therefore spells it.
#pragma once

#include <infiniop/kernel.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace infini::raw {

struct ParameterType {
    infiniopArgumentKind_t kind;
    infiniDtype_t dtype; // INVALID for a type that is none.
};

using Signature = std::vector<ParameterType>;

// The names that follow __global__ in a text and occur in none of the name expressions. Some may be no kernel's.
std::vector<std::string> unlistedKernelsIn(std::string_view text, std::span<const std::string> expressions);

struct Probes {
    // For the name expressions, and then the unlisted names.
    Probes(std::span<const std::string> listed, std::span<const std::string> unlisted);

    std::string text;                     // To append to the source.
    std::vector<std::string> expressions; // The probes' own.
};

// From a probe's symbol. None if it was not for a single kernel.
std::optional<Signature> signatureIn(const std::string &symbol);

} // namespace infini::raw
