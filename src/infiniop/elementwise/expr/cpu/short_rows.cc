#include "infiniop/elementwise/expr/cpu/short_rows.h"

#include "infiniop/core/builder.h"

namespace infini::expr {
namespace {

// How many rows to merge. It divides their number, and leaves the copies a small part of the work.
int64_t rowsToMerge(int64_t width, int64_t rows) {
    constexpr int64_t kLongEnough = 512;
    constexpr int64_t kLongestMerged = 2048;
    constexpr int64_t kFewestUses = 8;
    constexpr int64_t kFewestRows = 128;
    if (width >= kLongEnough || rows < kFewestRows) return 1;
    int64_t count = std::min(kLongestMerged / width, rows / kFewestUses);
    while (rows % count != 0) --count;
    return count;
}

// The load of each operand that is the same in every one of those rows, or null. Nothing if another keeps them apart.
std::optional<std::vector<const Step *>> repeatedLoadsOf(const Problem &problem, const Loop::Dim &rows) {
    std::vector<const Step *> loads(problem.rows.operands());
    for (int k = 0; k < problem.rows.operands(); ++k) {
        if (rows.strides[k] == static_cast<__int128>(problem.row.strides[k]) * problem.row.extent) continue;
        const auto load = std::ranges::find_if(
            problem.steps, [&](const Step &step) { return step.kind == Step::kLoad && step.index == k; });
        if (rows.strides[k] != 0 || load == problem.steps.end() || load->isIota) return {};
        loads[k] = &*load;
    }
    return loads;
}

} // namespace

std::optional<PlanFor<Problem>> planWithMergedRows(const Device &device, const Problem &pointwise) {
    Loop outer = pointwise.rows;
    const Loop::Dim rows = outer.take(0);
    const int64_t count = rowsToMerge(pointwise.row.extent, rows.extent);
    const auto loads = count > 1 ? repeatedLoadsOf(pointwise, rows) : std::nullopt;
    if (!loads) return {};

    PlanBuilder<Args> plan(device);
    Pointwise merged{pointwise};
    merged.row.extent *= count;
    Dims shape;
    std::vector<Dims> strides;
    std::vector<Location> copies(loads->size());
    for (int k = 0; k < std::ssize(*loads); ++k) {
        const Step *load = (*loads)[k];
        Loop::Dim groups{rows.extent / count};
        groups.strides[k] = rows.strides[k] * count;
        const Tensor starts = tensorOf(load != nullptr ? load->dtype : kF32, outer, k, {groups});
        shape = starts.shape;
        strides.push_back(starts.strides);
        if (load == nullptr) continue;

        Tensor repeated = starts;
        for (int d = 0; d < starts.rank(); ++d) repeated.shape[d] = starts.strides[d] != 0 ? starts.shape[d] : 1;
        repeated.shape.insert(repeated.shape.end(), {count, pointwise.row.extent});
        repeated.strides.insert(repeated.strides.end(), {0, pointwise.row.strides[k]});
        const Buffer copy = plan.stageInput(plan.argument(plan.args.data[k], repeated), false);
        copies[k] = copy.location;
        strides.back().assign(copy.strides.begin(), copy.strides.end() - 2);
        merged.row.strides[k] = 1;
    }
    merged.rows = Loop(shape, std::vector<DimsView>(strides.begin(), strides.end()));
    plan.addStep(planOn(device, merged), copies, [copies](const Frame &frame) {
        Args args = *static_cast<const Args *>(frame.args);
        for (size_t k = 0; k < copies.size(); ++k) {
            if (copies[k].kind == Location::kTemporary) args.data[k] = frame[copies[k]];
        }
        return args;
    });
    return plan.finish();
}

} // namespace infini::expr
