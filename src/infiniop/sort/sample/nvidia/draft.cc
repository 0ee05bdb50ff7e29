#include "infiniop/sort/sample/draft.h"

#include "infiniop/sort/sample/nvidia/teams.h"

namespace infini::sample {
namespace {

template <class T, class Data> Grid<T> gridOf(Data *data, const Tensor &layout) {
    return {static_cast<T *>(data), layout.strides[0], layout.strides[std::min(layout.rank() - 1, 1)]};
}

Plan<Verification::Args> planNvidiaVerification(const nvidia::Device &device, const Verification &p) {
    const Teams teams(device.traits, p.rows(), p.vocabulary() * sizeOf(kF32));
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/sort/sample/cuda/draft.cuh", .kernels = {"sample::verifyDrafts"}})[0];
    return {.run = [=](const Verification::Args &args, Context context) {
        const nvidia::LaunchShape shape = teams.shapeOf(kernel, p.rows(), false, context.stream);
        const VerifyParams params{
            .tokens = gridOf<void>(args.tokens, p.tokens),
            .accepted = p.accepted ? gridOf<void>(args.accepted, *p.accepted) : Grid<void>{},
            .drafts = gridOf<const void>(args.drafts, p.drafts),
            .tokenType = indexTypeOf(p.tokens.dtype),
            .acceptedType = p.accepted ? indexTypeOf(p.accepted->dtype) : IndexType{},
            .draftType = indexTypeOf(p.drafts.dtype),
            .target = gridOf<const float>(args.target, p.target),
            .proposal = p.proposal ? gridOf<const float>(args.proposal, *p.proposal) : Grid<const float>{},
            .rngState = {{static_cast<const unsigned long long *>(args.rngState), p.rngState.strides[0]},
                         p.rngState.strides[1]},
            .range = p.range,
            .length = p.length(),
            .vocabulary = static_cast<int>(p.vocabulary()),
            .team = static_cast<int>(shape.cluster)};
        kernel.launch(shape, context.stream, &params);
    }};
}

} // namespace
} // namespace infini::sample

BACKEND(sample, Verification, nvidia, planNvidiaVerification)
