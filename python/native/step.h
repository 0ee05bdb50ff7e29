// One descriptor of a plan, as infiniop._plan.Step describes it.
#pragma once

#include "common/footprint.h"
#include "values.h"

namespace infini::python {

// Where a tensor lies in a call: so many bytes after one of the call's base addresses.
struct Address {
    int base = -1; // -1 for an absent tensor.
    int64_t offset = 0;
    Footprint footprint;
    bool isWritten = false;
    bool isDescribed = true; // To the C operator, which then checks it against its other tensors.
};

// The scalars of one run, after a gap for its tensors. They are gathered with the GIL, so that the run needs none.
struct StepArguments {
    static constexpr size_t kMostValues = 32;

    Value values[kMostValues];
    Value number; // What Fill's value points to.
    std::vector<Bytes> lists;
};

class Step {
public:
    Step(nb::handle description, infiniopHandle_t handle);

    // `arguments` are those of the call, among which the run's scalars may be.
    void gather(StepArguments &gathered, std::span<PyObject *const> arguments) const;
    infiniStatus_t run(const StepArguments &gathered, void *const *bases, void *workspace, void *stream) const;

    size_t workspaceBytes = 0;
    std::vector<Address> tensors;

private:
    // A constant, or else the call's argument at `position`.
    struct Scalar {
        nb::object constant;
        int position = -1;
        bool isInteger = false; // In a fused expression.
    };

    void createOperator(nb::handle description, const std::vector<Layout> &layouts, infiniopHandle_t handle);
    void createExpression(nb::handle description, const std::vector<Layout> &layouts, infiniopHandle_t handle);

    const infiniopOperatorInfo_t *info_ = nullptr; // Null for a fused expression.
    size_t outputs_ = 0;                           // Of that.
    std::shared_ptr<InfiniopDescriptor> descriptor_;
    std::vector<Scalar> scalars_;
};

} // namespace infini::python
