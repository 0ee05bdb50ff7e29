#include "infiniop/core/operator.h"
#include "infiniop/sort/compact/compact.h"

#include <infiniop/ops/argwhere.h>

using namespace infini;

namespace {

struct Argwhere {
    static constexpr Signature kSignature{"argwhere", input("input")};
    using Args = compact::Problem::Args;

    static Args bind(const void *input, void **output, size_t *count) {
        REQUIRE_NOT_NULL(output);
        REQUIRE_NOT_NULL(count);
        return {input, nullptr, output, count};
    }

    static Plan<Args> plan(const Device &device, const Tensor &input) {
        requireDtype(NAMED(input), kFloats | kIntegers | DtypeSet{INFINI_DTYPE_BOOL, INFINI_DTYPE_BYTE});
        return compact::plan(device, input, nullptr);
    }
};

} // namespace

infiniStatus_t infiniopCreateArgwhereDescriptor(infiniopHandle_t handle, infiniopArgwhereDescriptor_t *desc_ptr,
                                                infiniopTensorDescriptor_t input_desc) {
    return create<Argwhere>(handle, desc_ptr, input_desc);
}

infiniStatus_t infiniopGetArgwhereWorkspaceSize(infiniopArgwhereDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopArgwhere(infiniopArgwhereDescriptor_t desc, void *workspace, size_t workspace_size,
                                void **output, size_t *count, const void *input, void *stream) {
    return execute<Argwhere>(desc, {workspace, workspace_size}, stream, input, output, count);
}

infiniStatus_t infiniopDestroyArgwhereDescriptor(infiniopArgwhereDescriptor_t desc) { return destroy(desc); }

OPERATOR(Argwhere, Argwhere::kSignature, .run = "output count *");
