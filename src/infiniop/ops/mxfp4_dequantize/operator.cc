#include "infiniop/core/operator.h"
#include "infiniop/gemm/packed/packed.h"

#include <infiniop/ops/mxfp4_dequantize.h>

using namespace infini;

namespace {

struct Mxfp4Dequantize {
    static constexpr Signature kSignature{"mxfp4_dequantize", output("out"), input("packed"), input("scales")};
    using Args = packed::Expansion::Args;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &packed, const Tensor &scales) {
        requireDtype(NAMED(out), kFloatsUpTo32);
        requireRank(NAMED(out), 1);
        requireDense({NAMED(out)});
        const packed::Format format = packed::mxfp4Format(NAMED(packed), NAMED(scales), out.shape, NAMED(out));
        return out.empty() ? Plan<Args>{} : planOn(device, packed::Expansion{out.dtype, format});
    }

    static Args bind(void *out, const void *packed, const void *scales) { return {out, {packed, scales}}; }
};

} // namespace

infiniStatus_t infiniopCreateMxfp4DequantizeDescriptor(infiniopHandle_t handle,
                                                       infiniopMxfp4DequantizeDescriptor_t *desc_ptr,
                                                       infiniopTensorDescriptor_t out,
                                                       infiniopTensorDescriptor_t packed,
                                                       infiniopTensorDescriptor_t scales) {
    return create<Mxfp4Dequantize>(handle, desc_ptr, out, packed, scales);
}

infiniStatus_t infiniopGetMxfp4DequantizeWorkspaceSize(infiniopMxfp4DequantizeDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopMxfp4Dequantize(infiniopMxfp4DequantizeDescriptor_t desc, void *workspace, size_t workspace_size,
                                       void *out, const void *packed, const void *scales, void *stream) {
    return execute<Mxfp4Dequantize>(desc, {workspace, workspace_size}, stream, out, packed, scales);
}

infiniStatus_t infiniopDestroyMxfp4DequantizeDescriptor(infiniopMxfp4DequantizeDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(Mxfp4Dequantize, Mxfp4Dequantize::kSignature);
