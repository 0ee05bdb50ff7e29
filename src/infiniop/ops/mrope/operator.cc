#include "infiniop/core/operator.h"
#include "infiniop/attention/rope/rope.h"
#include "infiniop/core/builder.h"

#include <infiniop/ops/mrope.h>

using namespace infini;

namespace {

// [N, H * headSize] as [1, N, H, headSize].
Tensor inHeads(Named operand, int64_t headSize) {
    const Tensor &rows = *operand.tensor;
    REQUIRE(rows.shape[1] % headSize == 0, kBadShape, "{} is {}; need a width that is a multiple of head_size, {}",
            operand.name, rows.shape, headSize);
    Tensor view =
        rows.permuted({Tensor::kNewAxis, 0, 1, 1}).narrowed(3, headSize).narrowed(2, rows.shape[1] / headSize);
    view.strides[2] *= headSize;
    return view;
}

struct MRope {
    static constexpr Signature kSignature{"mrope",
                                          output("q_out").orInPlace("q"),
                                          output("k_out").orInPlace("k"),
                                          input("q"),
                                          input("k"),
                                          input("cos"),
                                          input("sin"),
                                          input("positions")};
    struct Args {
        void *qOut, *kOut;
        const void *q, *k, *cos, *sin, *positions;
    };

    static Plan<Args> plan(const Device &device, const Tensor &q_out, const Tensor &k_out, const Tensor &q,
                           const Tensor &k, const Tensor &cos, const Tensor &sin, const Tensor &positions,
                           int head_size, int rotary_dim, int section_t, int section_h, int section_w,
                           bool interleaved) {
        REQUIRE(rotary_dim > 0 && rotary_dim % 2 == 0 && rotary_dim <= head_size, kBadParam,
                "rotary_dim is {}; need a positive even number up to head_size, {}", rotary_dim, head_size);
        REQUIRE(std::min({section_t, section_h, section_w}) > 0 &&
                    int64_t{section_t} + section_h + section_w == rotary_dim / 2,
                kBadParam, "the sections are {}, {} and {}; need positive numbers that sum to {}", section_t, section_h,
                section_w, rotary_dim / 2);
        for (const Named operand : {NAMED(q), NAMED(k)}) requireRank(operand, 2, 2);
        requireSameDtype(NAMED(q), {NAMED(k)});
        requireShape(NAMED(k), Dims{q.shape[0], k.shape[1]}, NAMED(q));
        requireAlike(NAMED(q), {NAMED(q_out)});
        requireAlike(NAMED(k), {NAMED(k_out)});
        rope::requireTables(NAMED(sin), NAMED(cos), q.empty() ? NAMED(k) : NAMED(q), rotary_dim / 2);
        requireDtype(NAMED(positions), kIntegers);
        requireShape(NAMED(positions), positions.rank() == 1 ? Dims{q.shape[0]} : Dims{rope::kAxes, q.shape[0]},
                     NAMED(q));

        constexpr int kNew = Tensor::kNewAxis;
        const auto planOne = [&](Named y, Named x) {
            return rope::plan(device, {.y = inHeads(y, head_size),
                                       .x = inHeads(x, head_size),
                                       .positions = positions.rank() == 1 ? positions.permuted({kNew, kNew, 0})
                                                                          : positions.permuted({0, kNew, 1}),
                                       .sin = sin,
                                       .cos = cos,
                                       .sections = {section_h, section_w, interleaved}});
        };
        PlanBuilder<Args> steps(device);
        const Buffer indices = steps.argument(steps.args.positions, positions);
        const Buffer sines = steps.argument(steps.args.sin, sin), cosines = steps.argument(steps.args.cos, cos);
        steps.add(planOne(NAMED(q_out), NAMED(q)), steps.argument(steps.args.qOut, q_out),
                  steps.argument(steps.args.q, q), indices, sines, cosines);
        steps.add(planOne(NAMED(k_out), NAMED(k)), steps.argument(steps.args.kOut, k_out),
                  steps.argument(steps.args.k, k), indices, sines, cosines);
        return steps.finish();
    }
};

} // namespace

infiniStatus_t infiniopCreateMRoPEDescriptor(infiniopHandle_t handle, infiniopMRoPEDescriptor_t *desc_ptr,
                                             infiniopTensorDescriptor_t q_out, infiniopTensorDescriptor_t k_out,
                                             infiniopTensorDescriptor_t q, infiniopTensorDescriptor_t k,
                                             infiniopTensorDescriptor_t cos, infiniopTensorDescriptor_t sin,
                                             infiniopTensorDescriptor_t positions, int head_size, int rotary_dim,
                                             int section_t, int section_h, int section_w, bool interleaved) {
    return create<MRope>(handle, desc_ptr, q_out, k_out, q, k, cos, sin, positions, head_size, rotary_dim, section_t,
                         section_h, section_w, interleaved);
}

infiniStatus_t infiniopGetMRoPEWorkspaceSize(infiniopMRoPEDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopMRoPE(infiniopMRoPEDescriptor_t desc, void *workspace, size_t workspace_size, void *q_out,
                             void *k_out, const void *q, const void *k, const void *cos, const void *sin,
                             const void *positions, void *stream) {
    return execute<MRope>(desc, {workspace, workspace_size}, stream, q_out, k_out, q, k, cos, sin, positions);
}

infiniStatus_t infiniopDestroyMRoPEDescriptor(infiniopMRoPEDescriptor_t desc) { return destroy(desc); }

OPERATOR(MRoPE, MRope::kSignature, .create = "head_size rotary_dim section_t section_h section_w interleaved");
