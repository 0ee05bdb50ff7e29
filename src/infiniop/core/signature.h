// An operator's name and its tensors, in the order of the C functions.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace infini {

struct Operand {
    enum Access : uint8_t { kRead, kWrite, kIgnored };

    const char *name = nullptr;
    Access access = kRead;
    bool optional = false;
    bool nullable = false;
    bool atLowest = false;
    bool replacesAny = false;
    std::array<const char *, 2> replaced = {};
    const char *writtenWith = nullptr;

    template <class Value> constexpr Operand with(Value Operand::*member, const Value &value) const {
        Operand changed = *this;
        changed.*member = value;
        return changed;
    }

    // Its descriptor may be NULL, and then a run does not see its pointer.
    constexpr Operand orAbsent() const { return with(&Operand::optional, true); }
    // Its descriptor may be NULL, and so may its pointer in any run.
    constexpr Operand orNull() const { return orAbsent().with(&Operand::nullable, true); }
    // As in BLAS, its pointer is its lowest address, whatever the sign of its stride.
    constexpr Operand fromLowest() const { return with(&Operand::atLowest, true); }
    // An output that may be any input of its layout; or one of those named.
    constexpr Operand orInPlace() const { return with(&Operand::replacesAny, true); }
    constexpr Operand orInPlace(const char *input, const char *another = nullptr) const {
        return with(&Operand::replaced, {input, another});
    }
    // An input that is also written if that optional operand is present.
    constexpr Operand updatedWith(const char *operand) const { return with(&Operand::writtenWith, operand); }

    bool mayReplace(const Operand &other) const {
        const auto names = [&](const char *input) { return input != nullptr && std::string_view(input) == other.name; };
        return other.access == kRead && (replacesAny || names(replaced[0]) || names(replaced[1]));
    }
};

constexpr Operand input(const char *name) { return {name, Operand::kRead}; }
constexpr Operand output(const char *name) { return {name, Operand::kWrite}; }
// No run touches it.
constexpr Operand ignored(const char *name) { return Operand{name, Operand::kIgnored}.orNull(); }

struct Signature {
    static constexpr size_t kMaxTensors = 16;

    template <class... Operands>
    constexpr explicit Signature(const char *name, Operands... operands)
        : name(name), count(sizeof...(operands)), operands{operands...} {}

    const char *name;
    size_t count;
    std::array<Operand, kMaxTensors> operands;
};

} // namespace infini
