#include "infiniop/core/operator.h"
#include "infiniop/core/builder.h"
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
        const void *x;
        bool isStatic;
    };

    static Args bind(void *x_packed, void *x_scale, const void *x_zero, const void *x, bool isStatic) {
        REQUIRE(x_zero == nullptr, kBadParam, "x_zero is not NULL, but there is no asymmetric mode");
        return {x_packed, x_scale, x, isStatic};
    }

    static Plan<Args> plan(const Device &device, const Tensor &x_packed, const Tensor &x_scale,
                           const Tensor * /*x_zero*/, const Tensor &x) {
        const auto encode = quantize::planTensor(device, quantize::Job::kEncodeTensor, x_packed, x_scale, x);
        if (x.empty()) return {};
        const auto measure = reduction::plan(
            device,
            {{reduction::NumberOrZero{}, reduction::Chebyshev{.sign = 1}}, {x}, reduction::kEveryAxis, {Tensor{kF32}}});
        PlanBuilder<Args> plan(device);
        const Buffer largest = plan.temporary(kF32, {1});
        const auto bindMeasure = [](const Args &args, void *result) { return reduction::Args{result, {args.x}}; };
        const auto bindEncode = [](const Args &args, const float *measured) {
            return quantize::Args{.codes = args.x_packed,
                                  .values = const_cast<void *>(args.x),
                                  .scales = static_cast<float *>(args.x_scale),
                                  .largest = args.isStatic ? nullptr : measured};
        };
        plan.when([](const Args &args) { return !args.isStatic; }, [&] { plan.add(measure, bindMeasure, largest); });
        plan.add(encode, bindEncode, largest);
        return plan.finish();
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

OPERATOR(PerTensorQuantI8, PerTensorQuantI8::kSignature, .run = "is_static");
