#include "infiniop/core/operator.h"
#include "infiniop/elementwise/copy/copy.h"
#include "infiniop/elementwise/copy/value.h"

#include <infiniop/ops/fill.h>

using namespace infini;

namespace {

struct Fill {
    static constexpr Signature kSignature{"fill", output("y")};
    struct Args {
        void *y;
        const void *value;
        Dtype valueType;
    };

    static Plan<Args> plan(const Device &device, const Tensor &y) {
        requireDtype(NAMED(y), kAllTypes);
        // No word holds a C128, so its two parts are filled one after the other.
        const size_t parts = y.dtype == INFINI_DTYPE_C128 && !y.empty() ? 2 : 1;
        Tensor part = y;
        if (parts == 2) {
            part.dtype = kF64;
            for (int64_t &stride : part.strides) stride *= 2;
        }
        return {
            .run = [fill = copy::planFill(device, part), parts, dtype = y.dtype](const Args &args, Context context) {
                const fill::Bits bits = fill::convert(args.value, args.valueType, dtype);
                for (size_t i = 0; i < parts; ++i) fill.run({static_cast<uint64_t *>(args.y) + i, bits[i]}, context);
            }};
    }
};

} // namespace

infiniStatus_t infiniopCreateFillDescriptor(infiniopHandle_t handle, infiniopFillDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t y) {
    return create<Fill>(handle, desc_ptr, y);
}

infiniStatus_t infiniopGetFillWorkspaceSize(infiniopFillDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopFill(infiniopFillDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                            const void *value, infiniDtype_t value_dtype, void *stream) {
    return execute<Fill>(desc, {workspace, workspace_size}, stream, y, value, value_dtype);
}

infiniStatus_t infiniopDestroyFillDescriptor(infiniopFillDescriptor_t desc) { return destroy(desc); }

OPERATOR(Fill, Fill::kSignature, .run = "value value_dtype");
