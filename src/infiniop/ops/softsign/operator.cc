#include "infiniop/elementwise/copy/copy.h"
#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/softsign.h>

using namespace infini;

namespace {

struct Softsign {
    static constexpr Signature kSignature = elementwise::signature("softsign", "y", "x");
    using Args = elementwise::Map::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x) {
        requireDtype(NAMED(y), kFloats | kIndexTypes);
        requireAlike(NAMED(y), {NAMED(x)});
        if (kFloats.has(y.dtype)) return elementwise::planMap(device, "softsign", std::array{&y, &x});
        return copy::planConstant(device, y, &Args::output, 0);
    }
};

} // namespace

infiniStatus_t infiniopCreateSoftsignDescriptor(infiniopHandle_t handle, infiniopSoftsignDescriptor_t *desc_ptr,
                                                infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Softsign>(handle, desc_ptr, y, x);
}

infiniStatus_t infiniopGetSoftsignWorkspaceSize(infiniopSoftsignDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopSoftsign(infiniopSoftsignDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                                const void *x, void *stream) {
    return execute<Softsign>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroySoftsignDescriptor(infiniopSoftsignDescriptor_t desc) { return destroy(desc); }

OPERATOR(Softsign, Softsign::kSignature);
