// The one copy of each thread's message. It lives in libinfinirt because the other libraries link that one.
#include <infinicore.h>

#include <cstring>

namespace {

// Room for a compiler's log. A plain array has no destructor, so it still works while the thread exits.
constexpr size_t kCapacity = 16384;
thread_local char lastError[kCapacity];

} // namespace

const char *infiniGetLastError() { return lastError; }

void infiniSetLastError(const char *message) {
    const size_t length = message != nullptr ? strnlen(message, kCapacity - 1) : 0;
    if (length > 0) std::memmove(lastError, message, length);
    lastError[length] = '\0';
}

const char *infiniStatusString(infiniStatus_t status) {
#define NAME(status)                                                                                                   \
    case status: return #status;
    switch (status) {
        NAME(INFINI_STATUS_SUCCESS)
        NAME(INFINI_STATUS_INTERNAL_ERROR)
        NAME(INFINI_STATUS_NOT_IMPLEMENTED)
        NAME(INFINI_STATUS_BAD_PARAM)
        NAME(INFINI_STATUS_NULL_POINTER)
        NAME(INFINI_STATUS_DEVICE_TYPE_NOT_SUPPORTED)
        NAME(INFINI_STATUS_DEVICE_NOT_FOUND)
        NAME(INFINI_STATUS_DEVICE_NOT_INITIALIZED)
        NAME(INFINI_STATUS_DEVICE_ARCHITECTURE_NOT_SUPPORTED)
        NAME(INFINI_STATUS_BAD_TENSOR_DTYPE)
        NAME(INFINI_STATUS_BAD_TENSOR_SHAPE)
        NAME(INFINI_STATUS_BAD_TENSOR_STRIDES)
        NAME(INFINI_STATUS_INSUFFICIENT_WORKSPACE)
    }
#undef NAME
    return "unknown status";
}
