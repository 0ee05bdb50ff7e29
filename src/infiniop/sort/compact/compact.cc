#include "infiniop/sort/compact/compact.h"

#include "infiniop/elementwise/copy/staged.h"

namespace infini::compact {

PlanFor<Problem> plan(const Device &device, const Tensor &flags, const Tensor *elements) {
    const bool wantsElements = elements != nullptr;
    if (flags.empty()) {
        return {.run = [wantsElements](const Problem::Args &args, Context /*context*/) {
            *args.result = wantsElements ? nullptr : allocateOnHost(0).release();
            *args.found = 0;
        }};
    }
    WorkspaceLayout layout;
    const auto staged = [&](const Tensor &tensor, bool needed) {
        return copy::StagedInput(device, tensor, !needed || tensor.isDense(), layout);
    };
    const copy::StagedInput denseFlags = staged(flags, true);
    const copy::StagedInput denseElements = staged(wantsElements ? *elements : flags, wantsElements);
    const int flagBytes = sizeOf(flags.dtype);
    const int ignoredBits = 64 - 8 * flagBytes + (kFloats.has(flags.dtype) ? 1 : 0); // -0 is zero.
    const auto keep = planOn(device, Problem{flags.shape, flagBytes, ~uint64_t{0} >> ignoredBits,
                                             wantsElements ? sizeOf(elements->dtype) : 0});
    const size_t scratch = layout.reserve(static_cast<int64_t>(keep.workspace));
    return {layout.size(), [=](const Problem::Args &args, Context context) {
                keep.run({denseFlags.prepare(args.flags, context), denseElements.prepare(args.elements, context),
                          args.result, args.found},
                         context.from(scratch));
            }};
}

} // namespace infini::compact
