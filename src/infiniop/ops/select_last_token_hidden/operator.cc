#include "infiniop/core/operator.h"
#include "infiniop/index/rows/rows.h"

#include <infiniop/ops/select_last_token_hidden.h>

using namespace infini;

namespace {

struct SelectLastTokenHidden {
    static constexpr Signature kSignature{"select_last_token_hidden", output("output"), input("hidden_states"),
                                          input("input_offsets")};
    using Args = rows::IndexedCopy::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &hidden_states,
                           const Tensor &input_offsets) {
        requireDtype(NAMED(hidden_states), kWordSizedTypes);
        requireSameDtype(NAMED(hidden_states), {NAMED(output)});
        requireDtype(NAMED(input_offsets), kIntegers);
        requireRank(NAMED(hidden_states), 3, 3);
        requireRank(NAMED(input_offsets), 1, 1);
        const Dims shape{1, input_offsets.shape[0] - 1, hidden_states.shape[2]};
        REQUIRE(output.shape == shape, kBadShape, "output is {}, but hidden_states {} and input_offsets {} need {}",
                output.shape, hidden_states.shape, input_offsets.shape, shape);
        if (output.empty()) return {};
        REQUIRE(!hidden_states.empty(), kBadShape, "hidden_states is {}, which has no row to select",
                hidden_states.shape);

        const auto gather = planOn(
            device,
            rows::IndexedCopy{.elementBytes = sizeOf(output.dtype),
                              .row = {shape[2], {output.strides[2], hidden_states.strides[2]}},
                              .points = Loop(Dims{shape[1]}, {Dims{output.strides[1]}, {}, input_offsets.strides}),
                              .addressing = {.scatters = false,
                                             .type = indexTypeOf(input_offsets.dtype),
                                             .range = indexRange(device, "input_offsets", 1,
                                                                 hidden_states.shape[0] * hidden_states.shape[1]),
                                             .pageStride = hidden_states.strides[0],
                                             .pageSize = hidden_states.shape[1],
                                             .rowStride = hidden_states.strides[1]}});
        const int64_t secondOffset = input_offsets.strides[0] * sizeOf(input_offsets.dtype);
        return {gather.workspace, [=](const Args &args, Context context) {
                    gather.run({args.dst, args.src, advance(args.indices, secondOffset)}, context);
                }};
    }
};

} // namespace

infiniStatus_t infiniopCreateSelectLastTokenHiddenDescriptor(infiniopHandle_t handle,
                                                             infiniopSelectLastTokenHiddenDescriptor_t *desc_ptr,
                                                             infiniopTensorDescriptor_t output,
                                                             infiniopTensorDescriptor_t hidden_states,
                                                             infiniopTensorDescriptor_t input_offsets) {
    return create<SelectLastTokenHidden>(handle, desc_ptr, output, hidden_states, input_offsets);
}

infiniStatus_t infiniopSelectLastTokenHidden(infiniopSelectLastTokenHiddenDescriptor_t desc, void *output,
                                             const void *hidden_states, const void *input_offsets, void *stream) {
    return execute<SelectLastTokenHidden>(desc, {}, stream, output, hidden_states, input_offsets);
}

infiniStatus_t infiniopDestroySelectLastTokenHiddenDescriptor(infiniopSelectLastTokenHiddenDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR_WITHOUT_WORKSPACE(SelectLastTokenHidden, SelectLastTokenHidden::kSignature);
