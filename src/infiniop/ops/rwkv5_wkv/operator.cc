#include "infiniop/core/operator.h"
#include "infiniop/recurrent/recurrent.h"

#include <infiniop/ops/rwkv5_wkv.h>

using namespace infini;

namespace {

struct Rwkv5Wkv {
    static constexpr Signature kSignature{"rwkv5_wkv",    output("out"),       input("receptance"), input("key"),
                                          input("value"), input("time_decay"), input("time_faaaa"), output("state")};
    using Args = recurrent::DeltaArgs;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &receptance, const Tensor &key,
                           const Tensor &value, const Tensor &time_decay, const Tensor &time_faaaa,
                           const Tensor &state) {
        using namespace recurrent;
        requireDtype(NAMED(key), kFloatsUpTo32);
        requireRank(NAMED(key), 3, 3);
        requireAlike(NAMED(key), {NAMED(out), NAMED(receptance), NAMED(value)});
        requireRank(NAMED(time_decay), 2, 2);
        requireSameDtype(NAMED(key), {NAMED(time_decay)});
        requireAlike(NAMED(time_decay), {NAMED(time_faaaa)});
        const int heads = widthOf(NAMED(time_decay), 0, 1 << 20);
        const int size = widthOf(NAMED(time_decay), 1, Delta::kMaxWidth);
        requireShape(NAMED(key), key.narrowed(2, time_decay.elements()).shape, NAMED(time_decay));
        requireDenseRows(
            {NAMED(out), NAMED(receptance), NAMED(key), NAMED(value), NAMED(time_decay), NAMED(time_faaaa)});
        const Requests requests = requestsInPlace(NAMED(key), NAMED(state), Dims{heads, size, size});
        if (key.empty()) return {};
        const auto inHeads = [&](const Tensor &tokens) { return Strides{tokens.strides[0], tokens.strides[1], size}; };
        const StateStrides byValues = stateStridesOf(state.permuted({0, 1, 3, 2}));
        const Delta delta{.rule = Rule::kRwkv,
                          .requests = requests,
                          .heads = heads,
                          .group = 1,
                          .keyDim = size,
                          .valueDim = size,
                          .out = inHeads(out),
                          .q = inHeads(receptance),
                          .k = inHeads(key),
                          .v = inHeads(value),
                          .g = {0, 0, time_decay.strides[0]},
                          .initial = byValues,
                          .final = byValues,
                          .biasPitch = time_faaaa.strides[0],
                          .scale = 1};
        return planOn(device, DeltaProblem{delta, key.dtype, key.dtype});
    }

    static Args bind(void *out, const void *receptance, const void *key, const void *value, const void *decay,
                     const void *bonus, void *state) {
        return {out, state, state, receptance, key, value, decay, nullptr, nullptr, bonus};
    }
};

} // namespace

infiniStatus_t infiniopCreateRwkv5WkvDescriptor(infiniopHandle_t handle, infiniopRwkv5WkvDescriptor_t *desc_ptr,
                                                infiniopTensorDescriptor_t out, infiniopTensorDescriptor_t receptance,
                                                infiniopTensorDescriptor_t key, infiniopTensorDescriptor_t value,
                                                infiniopTensorDescriptor_t time_decay,
                                                infiniopTensorDescriptor_t time_faaaa,
                                                infiniopTensorDescriptor_t state) {
    return create<Rwkv5Wkv>(handle, desc_ptr, out, receptance, key, value, time_decay, time_faaaa, state);
}

infiniStatus_t infiniopGetRwkv5WkvWorkspaceSize(infiniopRwkv5WkvDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopRwkv5Wkv(infiniopRwkv5WkvDescriptor_t desc, void *workspace, size_t workspace_size, void *out,
                                const void *receptance, const void *key, const void *value, const void *time_decay,
                                const void *time_faaaa, void *state, void *stream) {
    return execute<Rwkv5Wkv>(desc, {workspace, workspace_size}, stream, out, receptance, key, value, time_decay,
                             time_faaaa, state);
}

infiniStatus_t infiniopDestroyRwkv5WkvDescriptor(infiniopRwkv5WkvDescriptor_t desc) { return destroy(desc); }

OPERATOR(Rwkv5Wkv, Rwkv5Wkv::kSignature);
