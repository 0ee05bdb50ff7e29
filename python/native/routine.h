// The descriptors of one infiniop._plan.Plan, and the memory that they work in.
#pragma once

#include "step.h"

#include <array>

namespace infini::python {

// Its tensors' bases are a call's arguments by position, and after them the workspace.
struct Routine {
    static constexpr size_t kMostArguments = 32;
    using Bases = std::array<void *, kMostArguments + 1>;

    Routine(nb::handle plan, Place place);

    // Needs no GIL. `gathered` has an element for each step.
    void run(const StepArguments *gathered, Bases &bases, void *workspace, void *stream) const;

    std::vector<Step> steps;
    size_t arguments;
    size_t temporaryBytes, workspaceBytes; // The second includes the first.
};

// CPU scratch memory, which a thread keeps between calls unless it is larger than `mostKept`.
class HostScratch {
public:
    void *take(size_t bytes, size_t mostKept);

private:
    std::unique_ptr<std::byte[]> own_;
};

} // namespace infini::python
