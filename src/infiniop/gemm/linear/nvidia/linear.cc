#include "infiniop/gemm/linear/linear.h"

#include "infiniop/gemm/linear/nvidia/records.h"

namespace infini::linear {
namespace {

Plan<Problem::Args> planNvidiaLinear(const nvidia::Device &device, const Problem &p) {
    const Records records(p.layout);
    const Plan<mixed::Args> gemm = mixed::plan(device, {.source = sourceOf(device, records),
                                                        .extents = extentsOf(p.layout),
                                                        .rows = p.rows,
                                                        .width = p.layout.sizeK,
                                                        .xPitch = p.xPitch,
                                                        .yPitch = p.yPitch,
                                                        .xType = p.dtype,
                                                        .yType = p.dtype,
                                                        .biasType = p.dtype,
                                                        .isOrdered = p.layout.isOrdered});
    return {gemm.workspace, [records, p, run = gemm.run](const Problem::Args &args, Context context) {
                const void *order = p.layout.isOrdered ? advance(args.packed, records.orderByte) : nullptr;
                run({.y = args.y,
                     .x = args.x,
                     .weights = {.codes = advance(args.packed, records.firstByte), .scales = args.packed},
                     .bias = p.hasBias ? args.bias : nullptr,
                     .order = static_cast<const int *>(order)},
                    context);
            }};
}

} // namespace

mixed::Source sourceOf(const nvidia::Device &device, const Records &records) {
    const mixed::Encoding &e = records.record.encoding;
    return {.file = "infiniop/gemm/linear/cuda/records.cuh",
            .name = fmt::format("linear::RecordSource<mixed::Code({}), mixed::Scale({}), mixed::Offset({}), {}, {}>",
                                static_cast<int>(e.code), static_cast<int>(e.scale), static_cast<int>(e.offset),
                                e.groups, device.traits.wgmma),
            .encoding = e,
            .panelBytes = records.record.bytes()};
}

} // namespace infini::linear

BACKEND(linear, Problem, nvidia, planNvidiaLinear)
