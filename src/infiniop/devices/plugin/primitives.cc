// All but the expressions, which are in elementwise/expr/plugin.
#include "infiniop/core/primitives.h"

#include "infiniop/core/buffer.h"
#include "infiniop/devices/plugin/device.h"

#include <bit>

namespace infini::plugin {
namespace {

Dtype wordOf(int64_t bytes) {
    constexpr Dtype kWords[] = {INFINI_DTYPE_U8, INFINI_DTYPE_U16, INFINI_DTYPE_U32, INFINI_DTYPE_U64};
    return kWords[std::countr_zero(static_cast<uint64_t>(bytes))];
}

Tensor asWords(const Tensor &tensor) { return {wordOf(sizeOf(tensor.dtype)), tensor.shape, tensor.strides}; }
Tensor indicesFor(const Tensor &slices) { return Tensor::dense(kI64, DimsView(slices.shape).first(1)); }

// For Args that are a pointer for each tensor.
template <class Args, size_t kTensors>
Plan<Args> planOnPointers(const Device &device, const infiniopProblem_t &problem, const Tensor (&tensors)[kTensors]) {
    const Plan<KernelArgs> kernel = device.plan(problem, tensors);
    return {kernel.workspace, [run = kernel.run](const Args &args, Context context) {
                run({std::bit_cast<std::array<void *, kTensors>>(args).data()}, context);
            }};
}

PlanFor<primitives::Copy> planPluginCopy(const Device &device, const primitives::Copy &p) {
    const Dtype word = wordOf(p.elementBytes);
    return planOnPointers<primitives::Copy::Args>(device, {INFINIOP_PROBLEM_COPY},
                                                  {tensorOf(word, p.loop, 0), tensorOf(word, p.loop, 1)});
}

PlanFor<primitives::Fill> planPluginFill(const Device &device, const primitives::Fill &p) {
    const Tensor y = tensorOf(wordOf(p.elementBytes), p.loop, 0);
    const Plan<KernelArgs> kernel = device.plan({.kind = INFINIOP_PROBLEM_FILL, .num_scalars = 1}, {&y, 1});
    return {kernel.workspace, [run = kernel.run](const primitives::Fill::Args &args, Context context) {
                const infiniopValue_t bits{.integer = static_cast<int64_t>(args.bits)};
                run({&args.dst, &bits}, context);
            }};
}

PlanFor<primitives::Reduce> planPluginReduce(const Device &device, const primitives::Reduce &p) {
    constexpr infiniopCombine_t kCombine[] = {INFINIOP_COMBINE_SUM, INFINIOP_COMBINE_MAX};
    return planOnPointers<primitives::Reduce::Args>(
        device, {.kind = INFINIOP_PROBLEM_REDUCE, .combine = kCombine[p.operation]}, {p.y, p.x});
}

PlanFor<primitives::Scan> planPluginScan(const Device &device, const primitives::Scan &p) {
    constexpr infiniopCombine_t kCombine[] = {INFINIOP_COMBINE_SUM, INFINIOP_COMBINE_PRODUCT,
                                              INFINIOP_COMBINE_LOG_SUM_EXP};
    return planOnPointers<primitives::Scan::Args>(
        device, {.kind = INFINIOP_PROBLEM_SCAN, .combine = kCombine[p.operation]}, {p.y, p.x});
}

PlanFor<primitives::Sort> planPluginSort(const Device &device, const primitives::Sort &p) {
    const Tensor rows = Tensor::dense(kI64, Dims{p.rows, p.length});
    return planOnPointers<primitives::Sort::Args>(device, {INFINIOP_PROBLEM_SORT}, {rows, rows});
}

PlanFor<primitives::Gather> planPluginGather(const Device &device, const primitives::Gather &p) {
    const IndexRange &r = p.range;
    const infiniopIndexRange_t range{r.least, r.most, r.padding.least, r.padding.most, r.operatorName, r.tensorName};
    return planOnPointers<primitives::Gather::Args>(device, {.kind = INFINIOP_PROBLEM_GATHER, .range = range},
                                                    {asWords(p.y), asWords(p.x), indicesFor(p.y)});
}

PlanFor<primitives::Scatter> planPluginScatter(const Device &device, const primitives::Scatter &p) {
    constexpr infiniopCombine_t kCombine[] = {INFINIOP_COMBINE_STORE, INFINIOP_COMBINE_ASSIGN, INFINIOP_COMBINE_SUM,
                                              INFINIOP_COMBINE_PRODUCT};
    const bool moves = p.operation == primitives::Scatter::kStore || p.operation == primitives::Scatter::kAssign;
    return planOnPointers<primitives::Scatter::Args>(
        device, {.kind = INFINIOP_PROBLEM_SCATTER, .combine = kCombine[p.operation]},
        {moves ? asWords(p.y) : p.y, moves ? asWords(p.updates) : p.updates, indicesFor(p.updates)});
}

PlanFor<primitives::Gemm> planPluginGemm(const Device &device, const primitives::Gemm &p) {
    const Plan<KernelArgs> kernel =
        device.plan({.kind = INFINIOP_PROBLEM_GEMM, .num_scalars = 2}, std::array{p.c, p.a, p.b});
    return {kernel.workspace, [run = kernel.run](const primitives::Gemm::Args &args, Context context) {
                void *const data[] = {args.c, const_cast<void *>(args.a), const_cast<void *>(args.b)};
                const infiniopValue_t factors[] = {{.real = args.alpha}, {.real = args.beta}};
                run({data, factors}, context);
            }};
}

template <class Problem, PlanFor<Problem> (*kPlanner)(const Device &, const Problem &)> struct Primitive {
    BackendOfPlugins<Problem, kPlanner> backend;
    Unplanned<Problem> unplanned;
};

const Primitive<primitives::Copy, planPluginCopy> kPluginCopy{};
const Primitive<primitives::Fill, planPluginFill> kPluginFill{};
const Primitive<primitives::Reduce, planPluginReduce> kPluginReduce{};
const Primitive<primitives::Scan, planPluginScan> kPluginScan{};
const Primitive<primitives::Sort, planPluginSort> kPluginSort{};
const Primitive<primitives::Gather, planPluginGather> kPluginGather{};
const Primitive<primitives::Scatter, planPluginScatter> kPluginScatter{};
const Primitive<primitives::Gemm, planPluginGemm> kPluginGemm{};

} // namespace
} // namespace infini::plugin
