#include "infiniop/gemm/linear/nvidia/records.h"
#include "infiniop/gemm/scaled/nvidia/plans.h"

namespace infini::scaled {
namespace {

std::optional<Plan<row::Args>> planRowOnLines(const nvidia::Device &device, const Problem &p,
                                              const gemm::Output &output, std::optional<float> epsilon) {
    // F8 weights were faster in the GEMV of cuda/gemv.cuh, even with a norm before it.
    const bool hasWholePacks = (p.sizeK() | p.weights.strides[1]) * sizeOf(p.weights.dtype) % kPackBytes == 0;
    if (!isHalf(p.weights.dtype) || !hasWholePacks) return std::nullopt;
    const row::Source source{.file = "infiniop/gemm/scaled/cuda/row_source.cuh",
                             .name = fmt::format("scaled::LineSource<{}>", nvidia::typeName(p.x.dtype)),
                             .lines = kRowSourceLines,
                             .stepK = static_cast<int>(kRowSourceLineBytes / sizeOf(p.weights.dtype)),
                             .stageBytes = kRowSourceLines * kRowSourceLineBytes,
                             .pitch = p.weights.strides[1] * sizeOf(p.weights.dtype)};
    return row::plan(device, {source, p.x.dtype, p.sizeK(), p.sizeK(), output, epsilon});
}

Plan<Args> planNvidiaNormed(const nvidia::Device &device, const NormedProblem &p) {
    if (p.weight.dtype == p.gemm.x.dtype && p.weight.isDense()) {
        if (std::optional<Plan<Args>> fused = planOneRow(device, p.gemm, p.epsilon)) return *std::move(fused);
    }
    return planDecomposed(device, p);
}

} // namespace

std::optional<Plan<Args>> planOneRow(const nvidia::Device &device, const Problem &p, std::optional<float> epsilon) {
    if (p.rows != Rows::kAll || p.y.shape[0] != 1) return std::nullopt;
    const gemm::Tiling tiling = tilingOf(p);
    const std::optional<Plan<row::Args>> gemv =
        p.packed ? linear::planRowOnRecords(device, *p.packed, p.x.dtype, tiling.output, epsilon)
                 : planRowOnLines(device, p, tiling.output, epsilon);
    if (!gemv) return std::nullopt;
    return Plan<Args>{.run = [=, run = gemv->run](const Args &args, Context context) {
        run({.y = args.y,
             .x = args.x,
             .normWeight = epsilon ? args.normWeight : nullptr,
             .weights = args.weights,
             .terms = tilingAt(tiling, p, args).terms,
             .residual = args.residual,
             .yScale = args.yScale},
            context);
    }};
}

} // namespace infini::scaled

BACKEND(scaled, NormedProblem, nvidia, planNvidiaNormed)
