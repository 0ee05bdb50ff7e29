#include "infiniop/core/operator.h"
#include "infiniop/recurrent/recurrent.h"

#include <infiniop/ops/mamba2_scan.h>

using namespace infini;

namespace {

struct Mamba2Scan {
    static constexpr Signature kSignature{"mamba2_scan",
                                          output("out"),
                                          input("initial_state").updatedWith("final_state_indices"),
                                          output("final_state").orAbsent().orInPlace("initial_state"),
                                          input("x"),
                                          input("dt"),
                                          input("b"),
                                          input("c"),
                                          input("A_log"),
                                          input("d"),
                                          input("dt_bias"),
                                          input("cu_seqlens").orAbsent(),
                                          input("initial_state_indices").orAbsent(),
                                          input("final_state_indices").orAbsent()};
    using Args = recurrent::DeltaArgs;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &initial_state,
                           const Tensor *final_state, const Tensor &x, const Tensor &dt, const Tensor &b,
                           const Tensor &c, const Tensor &A_log, const Tensor &d, const Tensor &dt_bias,
                           const Tensor *starts, const Tensor *reads, const Tensor *writes) {
        requireRank(NAMED(x), 4, 4);
        for (const Named operand : {NAMED(A_log), NAMED(d), NAMED(dt_bias)}) {
            requireDtype(operand, {kF32});
            requireShape(operand, Dims{x.shape[2]}, NAMED(x));
            requireDense({operand});
        }
        return recurrent::planDeltaOperator(device,
                                            {out, initial_state, final_state, NAMED(c), NAMED(b), NAMED(x), NAMED(dt),
                                             NAMED(dt), starts, reads, writes},
                                            {{.rule = recurrent::Rule::kMamba2, .logStride = 1, .scale = 1}});
    }

    static Args bind(void *out, const void *initial, void *final, const void *x, const void *dt, const void *b,
                     const void *c, const void *logs, const void *skip, const void *bias, const void *starts,
                     const void *reads, const void *writes) {
        return {out, initial, final, c, b, x, dt, dt, logs, bias, {starts, reads, writes}, skip};
    }
};

} // namespace

infiniStatus_t infiniopCreateMamba2ScanDescriptor(
    infiniopHandle_t handle, infiniopMamba2ScanDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t initial_state, infiniopTensorDescriptor_t final_state, infiniopTensorDescriptor_t x,
    infiniopTensorDescriptor_t dt, infiniopTensorDescriptor_t b, infiniopTensorDescriptor_t c,
    infiniopTensorDescriptor_t A_log, infiniopTensorDescriptor_t d, infiniopTensorDescriptor_t dt_bias,
    infiniopTensorDescriptor_t cu_seqlens, infiniopTensorDescriptor_t initial_state_indices,
    infiniopTensorDescriptor_t final_state_indices) {
    return create<Mamba2Scan>(handle, desc_ptr, out, initial_state, final_state, x, dt, b, c, A_log, d, dt_bias,
                              cu_seqlens, initial_state_indices, final_state_indices);
}

infiniStatus_t infiniopGetMamba2ScanWorkspaceSize(infiniopMamba2ScanDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopMamba2Scan(infiniopMamba2ScanDescriptor_t desc, void *workspace, size_t workspace_size,
                                  void *out, void *initial_state, void *final_state, const void *x, const void *dt,
                                  const void *b, const void *c, const void *A_log, const void *d, const void *dt_bias,
                                  const void *cu_seqlens, const void *initial_state_indices,
                                  const void *final_state_indices, void *stream) {
    return execute<Mamba2Scan>(desc, {workspace, workspace_size}, stream, out, initial_state, final_state, x, dt, b, c,
                               A_log, d, dt_bias, cu_seqlens, initial_state_indices, final_state_indices);
}

infiniStatus_t infiniopDestroyMamba2ScanDescriptor(infiniopMamba2ScanDescriptor_t desc) { return destroy(desc); }

OPERATOR(Mamba2Scan, Mamba2Scan::kSignature);
