#include "infiniop/core/operator.h"
#include "infiniop/attention/rope/rope.h"

#include <infiniop/ops/rope.h>

using namespace infini;

namespace {

struct Rope {
    static constexpr Signature kSignature{"rope",           output("y").orInPlace("x"), input("x"),
                                          input("pos_ids"), input("sin_table"),         input("cos_table")};
    using Args = rope::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const Tensor &pos_ids,
                           const Tensor &sin_table, const Tensor &cos_table, int algo) {
        REQUIRE(algo >= 0 && algo < INFINIOP_ROPE_ALGO_COUNT, kBadParam, "algo is {}; need GPT_J or GPT_NEOX", algo);
        requireRank(NAMED(x), 3, 4);
        requireAlike(NAMED(x), {NAMED(y)});
        REQUIRE(x.shape.back() % 2 == 0, kBadShape, "x is {}; need an even head size", x.shape);
        rope::requireTables(NAMED(sin_table), NAMED(cos_table), NAMED(x), x.shape.back() / 2);
        requireDtype(NAMED(pos_ids), kIntegers);
        requireRank(NAMED(pos_ids), 1, 2);

        constexpr int kNew = Tensor::kNewAxis;
        const auto batched = [](const Tensor &heads) {
            return heads.rank() == 4 ? heads : heads.permuted({kNew, 0, 1, 2});
        };
        const rope::Rotation rotation{.y = batched(y),
                                      .x = batched(x),
                                      .positions = pos_ids.rank() == 1 ? pos_ids.permuted({kNew, kNew, 0})
                                                                       : pos_ids.permuted({kNew, 0, 1}),
                                      .sin = sin_table,
                                      .cos = cos_table,
                                      .adjacent = algo == INFINIOP_ROPE_ALGO_GPT_J,
                                      .positionsName = "pos_ids"};
        const Dims &shape = rotation.x.shape;
        const Dims &given = rotation.positions.shape;
        REQUIRE(given[2] == shape[1] && (given[1] == 1 || given[1] == shape[0]), kBadShape,
                "pos_ids is {0}, but x of shape {1} needs [{3}] or [{2}, {3}]", pos_ids.shape, x.shape, shape[0],
                shape[1]);
        return rope::plan(device, rotation);
    }
};

} // namespace

infiniStatus_t infiniopCreateRoPEDescriptor(infiniopHandle_t handle, infiniopRoPEDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                            infiniopTensorDescriptor_t pos_ids, infiniopTensorDescriptor_t sin_table,
                                            infiniopTensorDescriptor_t cos_table, infiniopRoPEAlgo_t algo) {
    return create<Rope>(handle, desc_ptr, y, x, pos_ids, sin_table, cos_table, static_cast<int>(algo));
}

infiniStatus_t infiniopGetRoPEWorkspaceSize(infiniopRoPEDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopRoPE(infiniopRoPEDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                            const void *x, const void *pos_ids, const void *sin_table, const void *cos_table,
                            void *stream) {
    return execute<Rope>(desc, {workspace, workspace_size}, stream, y, x, pos_ids, sin_table, cos_table);
}

infiniStatus_t infiniopDestroyRoPEDescriptor(infiniopRoPEDescriptor_t desc) { return destroy(desc); }

OPERATOR(RoPE, Rope::kSignature, .create = "algo");
