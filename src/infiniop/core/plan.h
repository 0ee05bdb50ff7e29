#pragma once

#include "common/arithmetic.h"
#include "common/error.h"

#include <functional>

namespace infini {

inline constexpr int64_t kWorkspaceAlignment = 256;

// Where a run takes place. The workspace is aligned to kWorkspaceAlignment.
struct Context {
    void *workspace;
    void *stream;

    // The context of a step that owns the workspace from `offset` on.
    Context from(size_t offset) const { return {advance(workspace, static_cast<int64_t>(offset)), stream}; }
};

// What create produces. Running it changes nothing in the plan. Apart from a compaction, whose result is a new array,
// it never compiles, allocates device memory or synchronises. The default does nothing, which is the plan for an empty
// output.
template <class Args> struct Plan {
    size_t workspace = 0;
    std::function<void(const Args &, Context)> run = [](const Args &, Context) {};
};

// Hands out aligned parts of a workspace.
class WorkspaceLayout {
public:
    // Returns the offset of `count` elements of `elementBytes` each.
    size_t reserve(int64_t count, int64_t elementBytes = 1) {
        constexpr int64_t kLimit = int64_t{1} << 62;
        const int64_t offset = size_;
        REQUIRE(count <= (kLimit - offset) / elementBytes, kBadShape, "the workspace would exceed 2^62 bytes");
        size_ += roundUp(count * elementBytes, kWorkspaceAlignment);
        return offset;
    }
    size_t size() const { return size_; }

private:
    int64_t size_ = 0;
};

} // namespace infini
