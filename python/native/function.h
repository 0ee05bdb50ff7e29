// A Python function's fast path. Its planner, in Python, runs once for each combination of layouts and settings; every
// later call with that combination is only a look-up and the runs.
#pragma once

#include "array.h"
#include "routine.h"

#include <list>
#include <unordered_map>

namespace infini::python {

class Function {
public:
    static constexpr size_t kMostArguments = Routine::kMostArguments;
    static constexpr size_t kMostPlans = 256;

    // The first `outputs` arguments of a call are arrays to write, or None. Numbers among the last `runScalars` are
    // passed to the run, and no plan depends on their values.
    Function(nb::object planner, size_t outputs, size_t runScalars)
        : planner_(std::move(planner)), outputs_(outputs), runScalars_(runScalars) {}

    nb::object call(std::span<PyObject *const> arguments);
    nb::handle planner() const { return planner_; }
    size_t plans() const { return recent_.size(); }

private:
    struct Plan;
    class Call;
    using Recent = std::list<std::pair<std::string, std::shared_ptr<const Plan>>>;

    std::shared_ptr<const Plan> planFor(const Call &call);

    nb::object planner_;
    size_t outputs_, runScalars_;
    Recent recent_; // The last one used is first. The GIL guards both.
    std::unordered_map<std::string_view, Recent::iterator> byKey_;
};

} // namespace infini::python
