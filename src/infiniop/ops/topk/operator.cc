#include "infiniop/core/operator.h"
#include "infiniop/sort/topk/topk.h"

#include <infiniop/ops/topk.h>

using namespace infini;

namespace {

struct TopK {
    static constexpr Signature kSignature{"topk", output("values_output"), output("indices_output"), input("input")};
    struct Args {
        topk::Args buffers;
        size_t k, dim;
        bool largest;
    };

    static Args bind(void *values, void *indices, const void *input, size_t k, size_t dim, bool largest) {
        return {{values, indices, input}, k, dim, largest};
    }

    static Plan<Args> plan(const Device &device, const Tensor &values_output, const Tensor &indices_output,
                           const Tensor &input, size_t k, size_t dim, bool largest) {
        requireDtype(NAMED(input), topk::kOrderedTypes);
        requireSameDtype(NAMED(input), {NAMED(values_output)});
        requireDtype(NAMED(indices_output), kIndexTypes);
        REQUIRE(dim < input.shape.size(), kBadParam, "dim is {}, but input is {}", dim, input.shape);
        REQUIRE(k <= static_cast<size_t>(input.shape[dim]), kBadParam,
                "k is {}, but axis {} of input {} has fewer elements", k, dim, input.shape);
        const topk::Choice choice{static_cast<int>(dim), static_cast<int64_t>(k), largest, false};
        for (const Named result : {NAMED(values_output), NAMED(indices_output)})
            requireShape(result, input.narrowed(choice.axis, choice.k).shape, NAMED(input));

        const auto pick = topk::plan(device, choice, values_output, indices_output, input);
        return {pick.workspace, [=](const Args &args, Context context) {
                    REQUIRE(args.k == k && args.dim == dim && args.largest == largest, kBadParam,
                            "k, dim and largest are {}, {} and {}, but were {}, {} and {} at create", args.k, args.dim,
                            args.largest, k, dim, largest);
                    pick.run(args.buffers, context);
                }};
    }
};

} // namespace

infiniStatus_t infiniopCreateTopKDescriptor(infiniopHandle_t handle, infiniopTopKDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t values_output_desc,
                                            infiniopTensorDescriptor_t indices_output_desc,
                                            infiniopTensorDescriptor_t input_desc, size_t k, size_t dim, bool largest,
                                            bool /*sorted*/) {
    return create<TopK>(handle, desc_ptr, values_output_desc, indices_output_desc, input_desc, k, dim, largest);
}

infiniStatus_t infiniopGetTopKWorkspaceSize(infiniopTopKDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopTopK(infiniopTopKDescriptor_t desc, void *workspace, size_t workspace_size, void *values_output,
                            void *indices_output, const void *input, size_t k, size_t dim, bool largest,
                            bool /*sorted*/, void *stream) {
    return execute<TopK>(desc, {workspace, workspace_size}, stream, values_output, indices_output, input, k, dim,
                         largest);
}

infiniStatus_t infiniopDestroyTopKDescriptor(infiniopTopKDescriptor_t desc) { return destroy(desc); }

OPERATOR(TopK, TopK::kSignature, .create = "k dim largest sorted", .run = "k dim largest sorted");
