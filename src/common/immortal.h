#pragma once

#include <utility>

namespace infini {

// State for a function-local static that is never destroyed: callers use the libraries from their own exit handlers.
template <class T, class... Args> T &immortal(Args &&...args) { return *new T(std::forward<Args>(args)...); }

} // namespace infini
