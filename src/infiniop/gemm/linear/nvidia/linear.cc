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
    const Plan<mixed::Args> gemm = planOnRecords(
        device, p.layout, mixed::plainTiling(p.rows, static_cast<int>(p.layout.columns), p.yPitch, p.dtype),
        {p.dtype, {p.rows, p.layout.sizeK}, {p.xPitch, 1}});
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

} // namespace infini::linear

BACKEND(linear, Problem, nvidia, planNvidiaLinear)
