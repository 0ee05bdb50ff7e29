#include "infiniop/core/operator.h"
#include "infiniop/gemm/quantize/quantize.h"
#include "infiniop/reduce/axes/reduction.h"

#include <infiniop/ops/quant/per_tensor_quant_int8.h>

using namespace infini;

namespace {

struct PerTensorQuantI8 {
    static constexpr Signature kSignature{"per_tensor_quant_int8", output("x_packed"), output("x_scale"),
                                          ignored("x_zero"), input("x")};
    struct Args {
        void *x_packed, *x_scale;
        const void *x_zero, *x;
        bool isStatic;
    };

    static Plan<Args> plan(const Device &device, const Tensor &x_packed, const Tensor &x_scale,
                           const Tensor * /*x_zero*/, const Tensor &x) {
        const auto encode = quantize::planTensor(device, quantize::Job::kEncodeTensor, x_packed, x_scale, x);
        if (x.empty()) return {};
        const auto measure = reduction::plan(
            device,
            {{reduction::NumberOrZero{}, reduction::Chebyshev{.sign = 1}}, {x}, reduction::kEveryAxis, {Tensor{kF32}}});
        WorkspaceLayout layout;
        layout.reserve(sizeof(float));
        const size_t scratch = layout.reserve(static_cast<int64_t>(std::max(encode.workspace, measure.workspace)));
        return {layout.size(), [=](const Args &args, Context context) {
                    REQUIRE(args.x_zero == nullptr, kBadParam, "x_zero is not NULL, but there is no asymmetric mode");
                    auto *largest = static_cast<float *>(args.isStatic ? nullptr : context.workspace);
                    if (!args.isStatic) measure.run({largest, {args.x}}, context.from(scratch));
                    encode.run({args.x_packed, const_cast<void *>(args.x), static_cast<float *>(args.x_scale), nullptr,
                                largest},
                               context.from(scratch));
                }};
    }
};

} // namespace

infiniStatus_t
infiniopCreatePerTensorQuantI8Descriptor(infiniopHandle_t handle, infiniopPerTensorQuantI8Descriptor_t *desc_ptr,
                                         infiniopTensorDescriptor_t x_packed, infiniopTensorDescriptor_t x_scale,
                                         infiniopTensorDescriptor_t x_zero, infiniopTensorDescriptor_t x) {
    return create<PerTensorQuantI8>(handle, desc_ptr, x_packed, x_scale, x_zero, x);
}

infiniStatus_t infiniopGetPerTensorQuantI8WorkspaceSize(infiniopPerTensorQuantI8Descriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopPerTensorQuantI8(infiniopPerTensorQuantI8Descriptor_t desc, void *workspace,
                                        size_t workspace_size, void *x_packed, void *x_scale, void *x_zero,
                                        const void *x, bool is_static, void *stream) {
    return execute<PerTensorQuantI8>(desc, {workspace, workspace_size}, stream, x_packed, x_scale, x_zero, x,
                                     is_static);
}

infiniStatus_t infiniopDestroyPerTensorQuantI8Descriptor(infiniopPerTensorQuantI8Descriptor_t desc) {
    return destroy(desc);
}
