#include "infiniop/core/operator.h"
#include "infiniop/sort/compact/compact.h"

#include <infiniop/ops/masked_select.h>

using namespace infini;

namespace {

struct MaskedSelect {
    static constexpr Signature kSignature{"masked_select", input("input"), input("mask")};
    using Args = compact::Problem::Args;

    static Args bind(const void *input, const void *mask, void **data_ptr, size_t *dlen) {
        REQUIRE_NOT_NULL(data_ptr);
        REQUIRE_NOT_NULL(dlen);
        return {mask, input, data_ptr, dlen};
    }

    static Plan<Args> plan(const Device &device, const Tensor &input, const Tensor &mask) {
        requireDtype(NAMED(input), kWordSizedTypes);
        requireDtype(NAMED(mask), {INFINI_DTYPE_BOOL});
        requireShape(NAMED(mask), input.shape, NAMED(input));
        return compact::plan(device, mask, &input);
    }
};

} // namespace

infiniStatus_t infiniopCreateMaskedSelectDescriptor(infiniopHandle_t handle, infiniopMaskedSelectDescriptor_t *desc_ptr,
                                                    infiniopTensorDescriptor_t input_desc,
                                                    infiniopTensorDescriptor_t mask_desc) {
    return create<MaskedSelect>(handle, desc_ptr, input_desc, mask_desc);
}

infiniStatus_t infiniopGetMaskedSelectWorkspaceSize(infiniopMaskedSelectDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopMaskedSelect(infiniopMaskedSelectDescriptor_t desc, void *workspace, size_t workspace_size,
                                    const void *input, const bool *mask, void **data_ptr, size_t *dlen, void *stream) {
    return execute<MaskedSelect>(desc, {workspace, workspace_size}, stream, input, mask, data_ptr, dlen);
}

infiniStatus_t infiniopDestroyMaskedSelectDescriptor(infiniopMaskedSelectDescriptor_t desc) { return destroy(desc); }

OPERATOR(MaskedSelect, MaskedSelect::kSignature, .run = "data_ptr dlen");
