#include "infiniop/core/operator.h"
#include "infiniop/gemm/linear/checkpoint.h"

#include <infiniop/ops/pack_weights.h>

using namespace infini;

namespace {

struct PackWeights {
    static constexpr Signature kSignature{"pack_weights",
                                          output("packed"),
                                          input("weight"),
                                          input("scales").orAbsent(),
                                          input("zeros").orAbsent(),
                                          input("g_idx").orAbsent(),
                                          input("global_scale").orAbsent()};
    using Args = linear::PackArgs;

    static Plan<Args> plan(const Device &device, const Tensor &packed, const Tensor &weight, const Tensor *scales,
                           const Tensor *zeros, const Tensor *g_idx, const Tensor *global_scale, const char *format,
                           int64_t in_features) {
        return linear::planPacking(device, packed, format, {weight, scales, zeros, g_idx, global_scale, in_features});
    }
};

} // namespace

infiniStatus_t infiniopGetPackedLayout(infiniopHandle_t handle, infiniopPackedLayout_t *layout,
                                       infiniopTensorDescriptor_t weight, infiniopTensorDescriptor_t scales,
                                       infiniopTensorDescriptor_t zeros, infiniopTensorDescriptor_t g_idx,
                                       infiniopTensorDescriptor_t global_scale, const char *format,
                                       int64_t in_features) {
    return guard(PackWeights::kSignature.name, [&] {
        REQUIRE_NOT_NULL(handle);
        REQUIRE_NOT_NULL(layout);
        REQUIRE_NOT_NULL(weight);
        const linear::Stored stored{*weight, scales, zeros, g_idx, global_scale, in_features};
        *layout = linear::exported(linear::checkpointOf(format, stored).layout);
    });
}

infiniStatus_t infiniopCreatePackWeightsDescriptor(infiniopHandle_t handle, infiniopPackWeightsDescriptor_t *desc_ptr,
                                                   infiniopTensorDescriptor_t packed, infiniopTensorDescriptor_t weight,
                                                   infiniopTensorDescriptor_t scales, infiniopTensorDescriptor_t zeros,
                                                   infiniopTensorDescriptor_t g_idx,
                                                   infiniopTensorDescriptor_t global_scale, const char *format,
                                                   int64_t in_features) {
    return create<PackWeights>(handle, desc_ptr, packed, weight, scales, zeros, g_idx, global_scale, format,
                               in_features);
}

infiniStatus_t infiniopGetPackWeightsWorkspaceSize(infiniopPackWeightsDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopPackWeights(infiniopPackWeightsDescriptor_t desc, void *workspace, size_t workspace_size,
                                   void *packed, const void *weight, const void *scales, const void *zeros,
                                   const void *g_idx, const void *global_scale, void *stream) {
    return execute<PackWeights>(desc, {workspace, workspace_size}, stream, packed, weight, scales, zeros, g_idx,
                                global_scale);
}

infiniStatus_t infiniopDestroyPackWeightsDescriptor(infiniopPackWeightsDescriptor_t desc) { return destroy(desc); }

OPERATOR(PackWeights, PackWeights::kSignature, .create = "format in_features");
