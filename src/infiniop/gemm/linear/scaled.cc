// The formats whose codes are [N, K], with a grid of scales beside them: FP8, MXFP4, NVFP4 and compressed-tensors.
#include "infiniop/gemm/linear/formats.h"

#include <bit>

namespace infini::linear {
namespace {

// How many rows and inputs share a scale.
struct ScaleGrid {
    int64_t rows, groups;
    int64_t height, width; // 0 if the count does not divide the extent.

    // A tile of a tensor in the grid's shape, as [groups, columns].
    Buffer read(const Buffer &values, const Slice &columns) const {
        return gather(values.reshaped({rows, groups}), {floorDivide(positionsOf(columns), height)}).transposed();
    }
};

// The last block may be short, so its size is ambiguous. Checkpoints use 128, or else another power of two.
int64_t blockSizeOf(int64_t extent, int64_t blocks) {
    const auto power = static_cast<int64_t>(std::bit_ceil<uint64_t>(ceilDiv(extent, blocks)));
    if (ceilDiv(extent, 128) == blocks) return 128;
    if (extent % blocks == 0) return extent / blocks;
    return ceilDiv(extent, power) == blocks ? power : 0;
}

ScaleGrid gridOf(const Tensor &weight, const Tensor &scales, int64_t sizeK) {
    requireRank(NAMED(scales), 0, 2);
    const int64_t columns = widthOf(NAMED(weight), 0);
    ScaleGrid grid{scales.rank() > 0 ? scales.shape[0] : 1, scales.rank() > 1 ? scales.shape[1] : 1};
    const bool isBlocked = scales.rank() == 2 && grid.rows != columns;
    if (!scales.empty() && (isBlocked || grid.rows == columns || grid.rows == 1)) {
        grid.height = blockSizeOf(columns, grid.rows);
        grid.width = isBlocked ? blockSizeOf(sizeK, grid.groups) : 0;
    }
    REQUIRE(grid.height > 0, kBadShape,
            "scales is {}, but weight is {}; need one element, or a row for each output or for each block of them",
            scales.shape, weight.shape);
    return grid;
}

// The codes of a tile, from rows of bytes or of words.
Buffer codesOfRows(const Buffer &rows, const Layout &layout, const Slice &columns) {
    const Buffer bytes = columnsOf(rows.viewedAs(INFINI_DTYPE_U8), columns);
    return (lowBitsOf(layout.code) == 8 ? bytes : fieldsOf(bytes.unsqueezed(1), 4)).slice(0, 0, layout.sizeK);
}

Checkpoint f4Checkpoint(const Stored &stored, Scale scale) {
    const auto &[weight, scales, zeros, g_idx, global_scale, in_features] = stored;
    const int64_t groupSize = scale == Scale::kE8M0 ? 32 : 16;
    requireDtype(NAMED(weight), {INFINI_DTYPE_U8});
    requireRank(NAMED(weight), 2, 3);
    const int64_t bytes = weight.elements() / weight.shape[0];
    REQUIRE(bytes % (groupSize / 2) == 0 && (weight.rank() == 2 || weight.shape[2] == groupSize / 2), kBadShape,
            "weight is {}; need rows of whole groups, each of {} bytes", weight.shape, groupSize / 2);
    requireDtype(NAMED(scales), {scale == Scale::kE8M0 ? INFINI_DTYPE_U8 : INFINI_DTYPE_F8});
    const int64_t groups = bytes / (groupSize / 2);
    requireShape(NAMED(scales), Dims{weight.shape[0], groups}, NAMED(weight));
    const Layout layout = completed(stored, {.columns = weight.shape[0],
                                             .sizeK = int64_t{widthOf(NAMED(scales), 1)} * groupSize,
                                             .code = Code::kF4,
                                             .scale = scale,
                                             .groups = groups});
    return {layout, [=](const Sources &sources, const Slice &columns) {
                return ColumnTile{codesOfRows(sources.weight, layout, columns),
                                  sources.scales.viewedAs(INFINI_DTYPE_U8).slice(0, columns).transposed()};
            }};
}

Code codeOfWords(const Stored &stored) {
    const int64_t sizeK = stored.in_features;
    REQUIRE(sizeK > 0, kBadParam, "in_features is needed, since weight does not tell the width of its codes");
    if (stored.weight.shape[1] == ceilDiv(sizeK, 8)) return Code::kInt4;
    REQUIRE(stored.weight.shape[1] == ceilDiv(sizeK, 4), kBadShape,
            "weight is {}, but in_features is {}; need codes of 4 or 8 bits", stored.weight.shape, sizeK);
    return Code::kInt8;
}

// Words hold unsigned codes, and I8 signed ones.
Checkpoint integerCheckpoint(const Stored &stored) {
    const auto &[weight, scales, zeros, g_idx, global_scale, in_features] = stored;
    requireRank(NAMED(weight), 2, 2);
    const Code code = weight.dtype == kI32 ? codeOfWords(stored) : Code::kInt8;
    const int64_t sizeK = weight.dtype == kI32 ? in_features : weight.shape[1];
    const ScaleGrid grid = gridOf(weight, *scales, sizeK);
    const int bits = lowBitsOf(code);
    requireDtype(NAMED(zeros), {kI32, INFINI_DTYPE_I8});
    const bool hasWords = zeros != nullptr && zeros->dtype == kI32;
    requireShape(NAMED(zeros), hasWords ? Dims{ceilDiv(weight.shape[0], 32 / bits), grid.groups} : scales->shape,
                 NAMED(scales));
    const Layout layout = completed(stored, {.columns = weight.shape[0],
                                             .sizeK = sizeK,
                                             .code = code,
                                             .scale = floatScaleOf(*scales),
                                             .offset = zeros != nullptr ? Offset::kZeroPoint : Offset::kNone,
                                             .groups = grid.groups,
                                             .groupSize = grid.width});
    return {layout, [=](const Sources &sources, const Slice &columns) {
                ColumnTile tile{codesOfRows(sources.weight, layout, columns), grid.read(sources.scales, columns)};
                if (sources.weight.dtype != kI32) assign(tile.codes, tile.codes ^ centreOf(code));
                if (hasWords) {
                    const Buffer words = gather(sources.zeros, {floorDivide(positionsOf(columns), 32 / bits)});
                    const Expr shifts = positionsOf(columns) % (32 / bits) * bits;
                    tile.offsets = evaluate(words.transposed() >> shifts & ((1 << bits) - 1), INFINI_DTYPE_U8);
                } else if (layout.offset == Offset::kZeroPoint) {
                    tile.offsets = evaluate(grid.read(sources.zeros, columns) + centreOf(code), INFINI_DTYPE_U8);
                }
                return tile;
            }};
}

} // namespace

Checkpoint f8Checkpoint(const Stored &stored) {
    const Tensor &weight = stored.weight;
    requireDtype(NAMED(weight), {INFINI_DTYPE_F8});
    requireRank(NAMED(weight), 2, 2);
    const ScaleGrid grid = gridOf(weight, *stored.scales, weight.shape[1]);
    const Layout layout = completed(stored, {.columns = weight.shape[0],
                                             .sizeK = weight.shape[1],
                                             .code = Code::kF8,
                                             .scale = floatScaleOf(*stored.scales),
                                             .groups = grid.groups,
                                             .groupSize = grid.width});
    return {layout, [=](const Sources &sources, const Slice &columns) {
                ColumnTile tile{codesOfRows(sources.weight, layout, columns), grid.read(sources.scales, columns)};
                // Kernels read every code as a number, so a column with a NaN gets it through its scales.
                const Buffer rows = sources.weight.viewedAs(INFINI_DTYPE_U8).slice(0, columns);
                const Buffer hasNan = maxAlong(equal(rows & 0x7F, 0x7F), 1, kF32).squeezed(1);
                assign(tile.scales, where(hasNan > 0, std::numeric_limits<double>::quiet_NaN(), tile.scales));
                return tile;
            }};
}

Checkpoint mxfp4Checkpoint(const Stored &stored) { return f4Checkpoint(stored, Scale::kE8M0); }
Checkpoint nvfp4Checkpoint(const Stored &stored) { return f4Checkpoint(stored, Scale::kF8); }

Checkpoint compressedCheckpoint(const Stored &stored) {
    const auto &[weight, scales, zeros, g_idx, global_scale, in_features] = stored;
    requireDtype(NAMED(weight), {kI32, INFINI_DTYPE_I8, INFINI_DTYPE_U8, INFINI_DTYPE_F8});
    const bool isNvfp4 = weight.dtype == INFINI_DTYPE_U8 && scales->dtype != INFINI_DTYPE_U8;
    const bool hasIntegers = weight.dtype == kI32 || weight.dtype == INFINI_DTYPE_I8;
    for (const Named operand : {NAMED(zeros), NAMED(g_idx)})
        REQUIRE(hasIntegers || operand.tensor == nullptr, kBadParam, "{} is only for integer codes", operand.name);
    REQUIRE(isNvfp4 == (global_scale != nullptr), kBadParam, "weight is {} and scales is {}, which {} global_scale",
            weight.dtype, scales->dtype, isNvfp4 ? "needs" : "takes no");
    if (hasIntegers) return integerCheckpoint(stored);
    if (weight.dtype == INFINI_DTYPE_F8) return f8Checkpoint(stored);
    Checkpoint checkpoint = isNvfp4 ? nvfp4Checkpoint(stored) : mxfp4Checkpoint(stored);
    checkpoint.dividesByGlobalScale = true;
    return checkpoint;
}

} // namespace infini::linear
