#include "infiniop/core/operator.h"
#include "infiniop/composite/moe/routing/sorted.h"
#include "infiniop/elementwise/expr/operations.h"
#include "infiniop/gemm/scaled/scaled.h"

#include <infiniop/ops/multi_lora.h>

using namespace infini;

namespace {

struct MultiLora {
    static constexpr Signature kSignature{
        "multi_lora",      output("y").orInPlace("base"), input("base"), input("x"), input("lora_a"), input("lora_b"),
        input("adapters"), input("scalings").orAbsent()};
    struct Args {
        void *y;
        const void *base, *x, *a, *b, *adapters, *scalings;
    };

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &base, const Tensor &x,
                           const Tensor &lora_a, const Tensor &lora_b, const Tensor &adapters, const Tensor *scalings) {
        requireDtype(NAMED(x), kFloatsUpTo32);
        requireSameDtype(NAMED(x), {NAMED(y), NAMED(lora_a), NAMED(lora_b)});
        requireAlike(NAMED(y), {NAMED(base)});
        const scaled::StackShape shrink = scaled::validateStack({NAMED(lora_a)}, NAMED(x));
        const scaled::StackShape expand = scaled::validateStack({NAMED(lora_b)}, NAMED(x));
        requireShape(NAMED(lora_b), Dims{shrink.groups, expand.columns, shrink.columns}, NAMED(lora_a));
        requireRank(NAMED(x), 2, 2);
        const int64_t rows = x.shape[0];
        requireShape(NAMED(x), Dims{rows, shrink.sizeK}, NAMED(lora_a));
        requireShape(NAMED(y), Dims{rows, expand.columns}, NAMED(lora_b));
        requireDtype(NAMED(adapters), kIndexTypes);
        requireShape(NAMED(adapters), Dims{rows}, NAMED(x));
        requireDtype(NAMED(scalings), {kF32});
        requireShape(NAMED(scalings), Dims{shrink.groups}, NAMED(lora_a));
        if (y.empty()) return {};

        PlanBuilder<Args> steps(device);
        const Buffer ids =
            routing::localIds("adapters", steps.argument(steps.args.adapters, adapters).unsqueezed(1), shrink.groups);
        const routing::SortedRoutes routes = routing::sortRoutes(ids, shrink.groups);
        const Buffer low = steps.temporary(x.dtype, {rows, shrink.columns});
        const Buffer update = steps.temporary(kF32, y.shape);
        const auto multiply = [&](const Buffer &to, const Buffer &from, const Buffer &by,
                                  const scaled::StackShape &stack, scaled::Rows order) {
            scaled::addGemm(
                {.y = to, .x = from, .weights = by, .rows = order, .offsets = routes.offsets, .order = routes.order},
                stack);
        };
        multiply(low, steps.argument(steps.args.x, x), steps.argument(steps.args.a, lora_a), shrink,
                 scaled::Rows::kGathered);
        multiply(update, low, steps.argument(steps.args.b, lora_b), expand, scaled::Rows::kScattered);
        const Expr added =
            scalings != nullptr ? update * gather(steps.argument(steps.args.scalings, *scalings), {ids}) : update;
        const Buffer given = steps.argument(steps.args.base, base);
        assign(steps.argument(steps.args.y, y), where(ids >= 0, given + added, given));
        return steps.finish();
    }
};

} // namespace

infiniStatus_t infiniopCreateMultiLoraDescriptor(infiniopHandle_t handle, infiniopMultiLoraDescriptor_t *desc_ptr,
                                                 infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t base,
                                                 infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t lora_a,
                                                 infiniopTensorDescriptor_t lora_b, infiniopTensorDescriptor_t adapters,
                                                 infiniopTensorDescriptor_t scalings) {
    return create<MultiLora>(handle, desc_ptr, y, base, x, lora_a, lora_b, adapters, scalings);
}

infiniStatus_t infiniopGetMultiLoraWorkspaceSize(infiniopMultiLoraDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopMultiLora(infiniopMultiLoraDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                                 const void *base, const void *x, const void *lora_a, const void *lora_b,
                                 const void *adapters, const void *scalings, void *stream) {
    return execute<MultiLora>(desc, {workspace, workspace_size}, stream, y, base, x, lora_a, lora_b, adapters,
                              scalings);
}

infiniStatus_t infiniopDestroyMultiLoraDescriptor(infiniopMultiLoraDescriptor_t desc) { return destroy(desc); }

OPERATOR(MultiLora, MultiLora::kSignature);
