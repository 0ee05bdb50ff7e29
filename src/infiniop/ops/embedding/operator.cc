#include "infiniop/core/operator.h"
#include "infiniop/index/rows/rows.h"

#include <infiniop/ops/embedding.h>

using namespace infini;

namespace {

struct Embedding {
    static constexpr Signature kSignature{"embedding", output("output"), input("input"), input("weight")};
    using Args = rows::IndexedCopy::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input, const Tensor &weight) {
        requireDtype(NAMED(input), kIndexTypes);
        requireDtype(NAMED(weight), kWordSizedTypes);
        requireSameDtype(NAMED(weight), {NAMED(output)});
        requireRank(NAMED(weight), 2, 2);
        Dims shape = input.shape;
        shape.push_back(weight.shape[1]);
        REQUIRE(output.shape == shape, kBadShape, "output is {}, but input {} and weight {} need {}", output.shape,
                input.shape, weight.shape, shape);
        if (output.empty()) return {};
        REQUIRE(!weight.empty(), kBadShape, "weight is {}, which has no row for input to index", weight.shape);

        return planOn(device,
                      rows::IndexedCopy{.elementBytes = sizeOf(weight.dtype),
                                        .row = {weight.shape[1], {output.strides.back(), weight.strides[1]}},
                                        .points = Loop(input.shape, {output.strides, {}, input.strides}),
                                        .addressing = {.scatters = false,
                                                       .type = indexTypeOf(input.dtype),
                                                       .range = indexRange(device, "input", 0, weight.shape[0] - 1),
                                                       .pageStride = weight.strides[0]}});
    }

    static Args bind(void *output, const void *input, const void *weight) { return {output, weight, input}; }
};

} // namespace

infiniStatus_t infiniopCreateEmbeddingDescriptor(infiniopHandle_t handle, infiniopEmbeddingDescriptor_t *desc_ptr,
                                                 infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input,
                                                 infiniopTensorDescriptor_t weight) {
    return create<Embedding>(handle, desc_ptr, output, input, weight);
}

infiniStatus_t infiniopEmbedding(infiniopEmbeddingDescriptor_t desc, void *output, const void *input,
                                 const void *weight, void *stream) {
    return execute<Embedding>(desc, {}, stream, output, input, weight);
}

infiniStatus_t infiniopDestroyEmbeddingDescriptor(infiniopEmbeddingDescriptor_t desc) { return destroy(desc); }

OPERATOR_WITHOUT_WORKSPACE(Embedding, Embedding::kSignature);
