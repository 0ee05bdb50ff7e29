#pragma once

namespace infini {

// As many pointers as a launch can carry.
struct LaunchPointers {
    static constexpr int kMost = 448;
    const void *of[kMost];
};

} // namespace infini
