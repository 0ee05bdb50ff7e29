#include "infiniop/core/operator.h"
#include "infiniop/recurrent/recurrent.h"

#include <infiniop/ops/mamba_selective_scan.h>

using namespace infini;

namespace {

struct MambaSelectiveScan {
    static constexpr Signature kSignature{
        "mamba_selective_scan", output("out"), input("x"),    input("dt"),      input("b"),     input("c"),
        input("a_log"),         input("d"),    input("gate"), input("dt_bias"), output("state")};
    using Args = recurrent::ScanArgs;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &x, const Tensor &dt, const Tensor &b,
                           const Tensor &c, const Tensor &a_log, const Tensor &d, const Tensor &gate,
                           const Tensor &dt_bias, const Tensor &state) {
        using namespace recurrent;
        requireDtype(NAMED(x), kFloatsUpTo32);
        for (const Named operand : {NAMED(x), NAMED(b)}) requireRank(operand, 3, 3);
        requireAlike(NAMED(x), {NAMED(out), NAMED(dt), NAMED(gate)});
        requireSameDtype(NAMED(x), {NAMED(b), NAMED(a_log), NAMED(d)});
        const int channels = widthOf(NAMED(x), 2, 1 << 30);
        const int size = std::max(widthOf(NAMED(b), 2, Scan::kMaxWidth), 1);
        requireShape(NAMED(b), x.narrowed(2, size).shape, NAMED(x));
        requireAlike(NAMED(b), {NAMED(c)});
        requireShape(NAMED(a_log), Dims{channels, size}, NAMED(x));
        requireShape(NAMED(d), Dims{channels}, NAMED(x));
        requireAlike(NAMED(d), {NAMED(dt_bias)});
        const Requests requests = requestsInPlace(NAMED(x), NAMED(state), a_log.shape);
        requireDenseRows({NAMED(out), NAMED(x), NAMED(dt), NAMED(b), NAMED(c), NAMED(a_log), NAMED(d), NAMED(gate),
                          NAMED(dt_bias), NAMED(state)});
        if (x.empty()) return {};
        return planOn(device,
                      ScanProblem{{requests, channels, size, stridesOf(out), stridesOf(x), stridesOf(dt), stridesOf(b),
                                   stridesOf(c), stridesOf(gate), stateStridesOf(state), a_log.strides[0]},
                                  x.dtype});
    }
};

} // namespace

infiniStatus_t infiniopCreateMambaSelectiveScanDescriptor(
    infiniopHandle_t handle, infiniopMambaSelectiveScanDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t dt, infiniopTensorDescriptor_t b,
    infiniopTensorDescriptor_t c, infiniopTensorDescriptor_t a_log, infiniopTensorDescriptor_t d,
    infiniopTensorDescriptor_t gate, infiniopTensorDescriptor_t dt_bias, infiniopTensorDescriptor_t state) {
    return create<MambaSelectiveScan>(handle, desc_ptr, out, x, dt, b, c, a_log, d, gate, dt_bias, state);
}

infiniStatus_t infiniopGetMambaSelectiveScanWorkspaceSize(infiniopMambaSelectiveScanDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopMambaSelectiveScan(infiniopMambaSelectiveScanDescriptor_t desc, void *workspace,
                                          size_t workspace_size, void *out, const void *x, const void *dt,
                                          const void *b, const void *c, const void *a_log, const void *d,
                                          const void *gate, const void *dt_bias, void *state, void *stream) {
    return execute<MambaSelectiveScan>(desc, {workspace, workspace_size}, stream, out, x, dt, b, c, a_log, d, gate,
                                       dt_bias, state);
}

infiniStatus_t infiniopDestroyMambaSelectiveScanDescriptor(infiniopMambaSelectiveScanDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(MambaSelectiveScan, MambaSelectiveScan::kSignature);
