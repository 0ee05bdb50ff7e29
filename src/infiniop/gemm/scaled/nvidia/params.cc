#include "infiniop/gemm/scaled/nvidia/plans.h"

namespace infini::scaled {
namespace {

gemm::Scales xScalesAt(const Problem &p, const Args &args) {
    if (!p.xScales) return {};
    return {static_cast<const float *>(args.xScales), 0, p.xScales->strides[0], p.xScales->strides[1], 0};
}

gemm::Scales weightScalesAt(const Problem &p, const Args &args) {
    static_assert(kScaleBlock == 1 << 7);
    if (!p.weightScales) return {};
    const Dims &strides = p.weightScales->strides;
    return {static_cast<const float *>(args.weightScales), strides[0], strides[1], strides[2],
            p.scaleHeight() == 1 ? 0 : 7};
}

} // namespace

gemm::Tiling tilingOf(const Problem &p) {
    const auto columns = static_cast<int>(p.columns());
    gemm::Tiling tiling{.rows = {.mode = p.rows,
                                 .count = static_cast<int>(p.y.shape[0]),
                                 .groups = static_cast<int>(p.groups()),
                                 .fanOut = static_cast<int>(p.fanOut),
                                 .range = p.offsets},
                        .columns = gemm::Columns::of(columns, p.activation),
                        .output = {.pitch = p.y.strides[0],
                                   .residualPitch = p.residual ? p.residual->strides[0] : 0,
                                   .columns = columns,
                                   .type = gemm::elementOf(p.y.dtype),
                                   .hasResidual = p.residual.has_value(),
                                   .activation = p.activation}};
    if (p.bias)
        tiling.terms = {.biasGroupStride = p.bias->strides[0],
                        .biasStride = p.bias->strides[1],
                        .biasType = gemm::elementOf(p.bias->dtype)};
    return tiling;
}

gemm::Tiling tilingAt(gemm::Tiling tiling, const Problem &p, const Args &args) {
    tiling.rows.offsets = args.offsets;
    tiling.rows.order = args.order;
    if (!hasBlocks(p.xScales)) tiling.terms.rowScales = xScalesAt(p, args);
    if (!hasBlocks(p.weightScales)) tiling.terms.columnScales = weightScalesAt(p, args);
    tiling.terms.bias = args.bias;
    tiling.output = gemm::outputAt(tiling.output, args.y, args.residual, args.yScale);
    return tiling;
}

Params paramsAt(const gemm::Tiling &tiling, const Problem &p, const Args &args) {
    return {.tiling = tilingAt(tiling, p, args),
            .x = static_cast<const char *>(args.x),
            .weights = static_cast<const char *>(args.weights),
            .xPitch = p.x.strides[0] * sizeOf(p.x.dtype),
            .weightPitch = p.weights.strides[1] * sizeOf(p.weights.dtype),
            .matrixStride = p.weights.strides[0] * sizeOf(p.weights.dtype),
            .sizeK = static_cast<int>(p.sizeK()),
            .xBlocks = hasBlocks(p.xScales) ? xScalesAt(p, args) : gemm::Scales{},
            .weightBlocks = hasBlocks(p.weightScales) ? weightScalesAt(p, args) : gemm::Scales{}};
}

std::string operandTypesOf(const Problem &p) {
    return fmt::format("{}, {}", nvidia::typeName(p.x.dtype), nvidia::typeName(p.weights.dtype));
}

} // namespace infini::scaled
