// Runs a segment of a graph that infiniop._compile has lowered: hundreds of operators, with no Python between them.
#pragma once

#include "array.h"
#include "replay.h"
#include "routine.h"

#include <tuple>

namespace infini::python {

// A routine with its scalars' values. Every call with the same layouts shares it.
struct Subroutine : Routine {
    // `values` are the plan's arguments, and `operands` says which operand of a call each is, or -1.
    Subroutine(nb::handle plan, const std::string &device, const nb::tuple &values, std::vector<int> operands);

    std::vector<int> operands;
    std::vector<StepArguments> gathered;
};

// All that depends on the values of a program's symbolic sizes.
struct Binding {
    using Kind = std::pair<std::shared_ptr<const Subroutine>, std::vector<int64_t>>; // With each operand's byte offset.
    using Layout = std::tuple<std::string, std::vector<int64_t>, std::vector<int64_t>>; // Dtype, shape and strides.

    std::vector<Kind> kinds;
    std::vector<Layout> layouts;        // Of the inputs.
    std::vector<nb::object> allocators; // Of the outputs.
    std::vector<size_t> slots;          // Where each starts in the arena, and then where the last one ends.
    std::shared_ptr<Replays> replays = std::make_shared<Replays>();
};

struct Program {
    // A kind, and the buffer of each operand. Buffers are numbered through the inputs, the outputs and the slots.
    using Call = std::pair<int, std::vector<int>>;

    // Returns the outputs. If an input's layout is not that of the binding, returns its position and runs nothing.
    nb::object run(const Binding &binding, const nb::sequence &given) const;

    std::vector<Call> calls;
    std::vector<int> inputs, outputs; // The layout of each, and the allocator of each.
    Place place;
    nb::object allocateBytes;     // On a GPU.
    std::vector<Branch> branches; // For each call, if they are replayed as a CUDA graph.
};

} // namespace infini::python
