// Failures travel as exceptions inside the libraries, and guard() turns them into a status at each entry point.
#pragma once

#include <infinicore.h>

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace infini {

inline constexpr infiniStatus_t kInternal = INFINI_STATUS_INTERNAL_ERROR;
inline constexpr infiniStatus_t kBadParam = INFINI_STATUS_BAD_PARAM;
inline constexpr infiniStatus_t kNullPointer = INFINI_STATUS_NULL_POINTER;
inline constexpr infiniStatus_t kUnsupportedDevice = INFINI_STATUS_DEVICE_TYPE_NOT_SUPPORTED;
inline constexpr infiniStatus_t kUnsupportedArchitecture = INFINI_STATUS_DEVICE_ARCHITECTURE_NOT_SUPPORTED;
inline constexpr infiniStatus_t kDeviceNotFound = INFINI_STATUS_DEVICE_NOT_FOUND;
inline constexpr infiniStatus_t kBadDtype = INFINI_STATUS_BAD_TENSOR_DTYPE;
inline constexpr infiniStatus_t kBadShape = INFINI_STATUS_BAD_TENSOR_SHAPE;
inline constexpr infiniStatus_t kBadStrides = INFINI_STATUS_BAD_TENSOR_STRIDES;
inline constexpr infiniStatus_t kShortWorkspace = INFINI_STATUS_INSUFFICIENT_WORKSPACE;

class Error : public std::runtime_error {
public:
    Error(infiniStatus_t status, const std::string &message) : std::runtime_error(message), status_(status) {}
    infiniStatus_t status() const { return status_; }

private:
    infiniStatus_t status_;
};

[[noreturn]] void throwError(infiniStatus_t status, fmt::string_view format, fmt::format_args args);

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(infiniStatus_t status, fmt::format_string<const Args &...> format,
                                                 const Args &...args) {
#if FMT_VERSION >= 100000
    throwError(status, format.get(), fmt::make_format_args(args...));
#else
    throwError(status, format, fmt::make_format_args(args...));
#endif
}

// A macro, so that the message's arguments are evaluated only on failure.
#define REQUIRE(condition, status, ...) ((condition) ? void() : ::infini::fail(status, __VA_ARGS__))
#define REQUIRE_NOT_NULL(pointer) REQUIRE((pointer) != nullptr, ::infini::kNullPointer, #pointer " is NULL")

// Stores the exception being handled as the thread's message, "context: cause", and returns its status.
infiniStatus_t reportCurrentException(const char *context) noexcept;

template <class Body> infiniStatus_t guard(const char *context, const Body &body) noexcept {
    try {
        body();
        return INFINI_STATUS_SUCCESS;
    } catch (...) {
        return reportCurrentException(context);
    }
}

// The base of a fmt::formatter for a type that has a toString().
struct TextFormatter {
    static constexpr auto parse(fmt::format_parse_context &context) { return context.begin(); }
    static auto write(std::string_view text, fmt::format_context &context) {
        auto out = context.out();
        for (const char letter : text) *out++ = letter;
        return out;
    }
};

const char *toString(infiniDevice_t device);

} // namespace infini

template <> struct fmt::formatter<infiniDevice_t> : infini::TextFormatter {
    static auto format(infiniDevice_t device, format_context &context) {
        return write(infini::toString(device), context);
    }
};
