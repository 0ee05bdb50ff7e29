// GPTQ and AWQ, whose codes are words of [K, N].
#include "infiniop/gemm/linear/formats.h"
#include "infiniop/gemm/packed/layouts.h"

namespace infini::linear {
namespace {

// Checks what the two have in common, and returns the width of the codes, which the zero points tell.
int bitsOfWords(const Stored &stored, bool mayBeBytes) {
    const auto &[weight, scales, zeros, g_idx, global_scale, in_features] = stored;
    for (const Named operand : {NAMED(weight), NAMED(scales), NAMED(zeros)}) requireRank(operand, 2, 2);
    for (const Named operand : {NAMED(weight), NAMED(zeros)}) requireDtype(operand, {kI32});
    for (const int bits : {4, mayBeBytes ? 8 : 4}) {
        if (zeros->shape == Dims{scales->shape[0], ceilDiv(scales->shape[1], 32 / bits)}) return bits;
    }
    fail(kBadShape, "zeros is {}, but scales is {}; need as many rows, of {} columns to a word", zeros->shape,
         scales->shape, mayBeBytes ? "8 or 4" : "8");
}

Layout layoutOfWords(const Stored &stored, int bits, int64_t sizeK) {
    return completed(stored, {.columns = stored.scales->shape[1],
                              .sizeK = sizeK,
                              .code = bits == 4 ? Code::kInt4 : Code::kInt8,
                              .scale = floatScaleOf(*stored.scales),
                              .offset = Offset::kZeroPoint,
                              .groups = stored.scales->shape[0]});
}

Buffer codesOfWords(const Buffer &words, packed::Packing packing, const Layout &layout, int64_t rows,
                    const Slice &columns) {
    const packed::Format format{packing, lowBitsOf(layout.code), static_cast<int>(rows),
                                static_cast<int>(layout.columns)};
    return packed::unpackCodes(packed::bytesOfTile(words, format, columns), format);
}

} // namespace

Checkpoint gptqCheckpoint(const Stored &stored, bool storesZerosLessOne) {
    const auto &[weight, scales, zeros, g_idx, global_scale, in_features] = stored;
    const int bits = bitsOfWords(stored, true);
    requireRank(NAMED(g_idx), 1, 1);
    const int64_t sizeK = int64_t{widthOf(NAMED(weight), 0)} * (32 / bits);
    requireShape(NAMED(weight), Dims{weight.shape[0], scales->shape[1]}, NAMED(scales));
    const Layout layout = layoutOfWords(stored, bits, sizeK);
    return {layout, [=](const Sources &sources, const Slice &columns) {
                const Buffer bytes = packed::bytesOfTile(sources.zeros.viewedAs(INFINI_DTYPE_U8), bits, columns);
                const Buffer points = packed::unpackFields(bytes, bits).slice(1, 0, columns.size);
                return ColumnTile{
                    .codes = codesOfWords(sources.weight, packed::Packing::kGptq, layout, sizeK, columns),
                    .scales = sources.scales.slice(1, columns),
                    .offsets = storesZerosLessOne ? evaluate((points + 1) & ((1 << bits) - 1), points.dtype) : points};
            }};
}

Checkpoint awqCheckpoint(const Stored &stored) {
    const auto &[weight, scales, zeros, g_idx, global_scale, in_features] = stored;
    const int bits = bitsOfWords(stored, false);
    REQUIRE(scales->shape[1] % 8 == 0 && weight.shape[1] == scales->shape[1] / 8, kBadShape,
            "weight is {}, but scales is {}; need 8 columns to a word", weight.shape, scales->shape);
    const Layout layout = layoutOfWords(stored, bits, weight.shape[0]);
    return {layout, [=](const Sources &sources, const Slice &columns) {
                return ColumnTile{
                    .codes = codesOfWords(sources.weight, packed::Packing::kAwq, layout, layout.sizeK, columns),
                    .scales = sources.scales.slice(1, columns),
                    .offsets = codesOfWords(sources.zeros, packed::Packing::kAwq, layout, layout.groups, columns)};
            }};
}

} // namespace infini::linear
