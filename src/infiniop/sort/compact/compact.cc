#include "infiniop/sort/compact/compact.h"

#include "infiniop/core/builder.h"

namespace infini::compact {

PlanFor<Problem> plan(const Device &device, const Tensor &flags, const Tensor *elements) {
    const bool wantsElements = elements != nullptr;
    if (flags.empty()) {
        return {.run = [wantsElements](const Problem::Args &args, Context /*context*/) {
            *args.result = wantsElements ? nullptr : allocateOnHost(0).release();
            *args.found = 0;
        }};
    }
    const int flagBytes = sizeOf(flags.dtype);
    const int ignoredBits = 64 - 8 * flagBytes + (kFloats.has(flags.dtype) ? 1 : 0); // -0 is zero.
    auto keep = planOn(device, Problem{flags.shape, flagBytes, ~uint64_t{0} >> ignoredBits,
                                       wantsElements ? sizeOf(elements->dtype) : 0});
    if (flags.isDense() && (!wantsElements || elements->isDense())) return keep;

    PlanBuilder<Problem::Args> plan(device);
    const auto dense = [&](const Buffer &input) { return plan.stageInput(input, input.isDense()); };
    const Buffer denseFlags = dense(plan.argument(plan.args.flags, flags));
    const auto bind = [](const Problem::Args &args, const void *flagData, const void *elementData) {
        return Problem::Args{flagData, elementData, args.result, args.found};
    };
    plan.add(std::move(keep), bind, denseFlags,
             wantsElements ? dense(plan.argument(plan.args.elements, *elements)) : denseFlags);
    return plan.finish();
}

} // namespace infini::compact
