#include "infiniop/gemm/linear/linear.h"

#include "infiniop/gemm/linear/nvidia/records.h"

namespace infini::linear {
namespace {

mixed::Source sourceOf(const nvidia::Device &device, const Record &record) {
    const mixed::Encoding &e = record.encoding;
    return {.file = "infiniop/gemm/linear/cuda/records.cuh",
            .name = fmt::format("linear::RecordSource<mixed::Code({}), mixed::Scale({}), mixed::Offset({}), {}, {}>",
                                static_cast<int>(e.code), static_cast<int>(e.scale), static_cast<int>(e.offset),
                                e.groups, device.traits.wgmma),
            .encoding = e,
            .panelBytes = record.bytes()};
}

Plan<Problem::Args> planNvidiaLinear(const nvidia::Device &device, const Problem &p) {
    const gemm::Tiling tiling = mixed::plainTiling(p.rows, static_cast<int>(p.layout.columns), p.yPitch, p.dtype);
    if (const auto gemv = p.rows == 1 ? planRowOnRecords(device, p.layout, p.dtype, tiling.output) : std::nullopt) {
        return {.run = [run = gemv->run, ofBias = tiling.terms, hasBias = p.hasBias](const Problem::Args &args,
                                                                                     Context context) {
            gemm::Terms terms = ofBias;
            terms.bias = hasBias ? args.bias : nullptr;
            run({.y = args.y, .x = args.x, .weights = args.packed, .terms = terms}, context);
        }};
    }
    const Plan<mixed::Args> gemm =
        planOnRecords(device, p.layout, tiling, {p.dtype, {p.rows, p.layout.sizeK}, {p.xPitch, 1}});
    return {gemm.workspace, [run = gemm.run, hasBias = p.hasBias](const Problem::Args &args, Context context) {
                run({args.y, args.x, {args.packed}, hasBias ? args.bias : nullptr}, context);
            }};
}

} // namespace

mixed::Extents extentsOf(const Layout &layout) {
    return {static_cast<int>(layout.columns), static_cast<int>(layout.slots()), static_cast<int>(layout.groups),
            static_cast<int>(layout.groupSize), layout.bytes()};
}

Plan<mixed::Args> planOnRecords(const nvidia::Device &device, const Layout &layout, const gemm::Tiling &tiling,
                                const Tensor &x) {
    const Records records(layout);
    const Plan<mixed::Args> gemm =
        mixed::plan(device, {sourceOf(device, records.record), extentsOf(layout), tiling, x, layout.isOrdered});
    return {gemm.workspace, [records, run = gemm.run, isOrdered = layout.isOrdered](mixed::Args args, Context context) {
                const void *packed = args.weights.codes;
                args.weights = {.codes = advance(packed, records.firstByte), .scales = packed};
                if (isOrdered) args.inputs = static_cast<const int *>(advance(packed, records.orderByte));
                run(args, context);
            }};
}

std::optional<Plan<row::Args>> planRowOnRecords(const nvidia::Device &device, const Layout &layout, Dtype dtype,
                                                const gemm::Output &output, std::optional<float> epsilon) {
    if (output.activation.isGated() && !output.activation.isInterleaved && output.columns % mixed::kPanel != 0)
        return std::nullopt;
    const Records records(layout);
    const row::Source source{.file = "infiniop/gemm/linear/cuda/row_source.cuh",
                             .name = fmt::format("linear::PanelSource<{}, {}>", sourceOf(device, records.record).name,
                                                 nvidia::typeName(dtype)),
                             .lines = mixed::kPanel,
                             .stepK = mixed::kChunk,
                             .stageBytes = records.record.bytes(),
                             .pitch = int64_t{extentsOf(layout).chunks()} * records.record.bytes()};
    const auto gemv = row::plan(device, {source, dtype, layout.sizeK, layout.slots(), output, epsilon});
    if (!gemv) return std::nullopt;
    return Plan<row::Args>{
        .run = [records, run = gemv->run, isOrdered = layout.isOrdered](row::Args args, Context context) {
            args.terms.columnScales = {.data = static_cast<const float *>(args.weights), .lineStride = 1};
            if (isOrdered) args.order = static_cast<const int *>(advance(args.weights, records.orderByte));
            args.weights = advance(args.weights, records.firstByte);
            run(args, context);
        }};
}

} // namespace infini::linear

BACKEND(linear, Problem, nvidia, planNvidiaLinear)
