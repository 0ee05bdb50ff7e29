#include "infiniop/gemm/packed/layouts.h"

#include "infiniop/elementwise/expr/expr.h"

namespace infini::packed {
namespace {

// A line of words is a row of blocks. The rows and columns of a block are numbered by digits, the highest first, and
// each digit has a stride in fields.
struct BlockLayout {
    struct Digits {
        Dims extents, strides;
    };
    Digits rows, columns;

    int64_t height() const { return product(rows.extents); }
    int64_t width() const { return product(columns.extents); }

    // [lines, fields] as [lines, a row's digits, blocks, a column's digits], which is the order of dense codes.
    Buffer inOrder(const Buffer &fields) const {
        const int64_t blockFields = height() * width();
        const Digits lines{{fields.shape[0]}, {fields.strides[0]}};
        const Digits blocks{{fields.shape[1] / blockFields}, {blockFields}};
        Tensor view{fields.dtype};
        for (const Digits *digits : {&lines, &rows, &blocks, &columns}) {
            view.shape.insert(view.shape.end(), digits->extents.begin(), digits->extents.end());
            view.strides.insert(view.strides.end(), digits->strides.begin(), digits->strides.end());
        }
        return fields.with(std::move(view));
    }
};

BlockLayout blockLayoutOf(const Format &format) {
    const int perWord = format.codesPerWord();
    const bool hasNibbles = format.bits == 4;
    switch (format.packing) {
    case Packing::kAwq: return {.rows = {}, .columns = {{perWord / 2, 2}, {1, perWord / 2}}};
    case Packing::kGptq: return {.rows = {{perWord}, {1}}, .columns = {}};
    case Packing::kMarlin:
        return {.rows = {{2, 4, 2}, {1, 32, hasNibbles ? 4 : 2}}, .columns = {{4, 2, 8}, {8, hasNibbles ? 2 : 4, 128}}};
    case Packing::kMarlinForBytes:
        return {.rows = {{2, 4, 4}, {hasNibbles ? 1 : 4, 32, hasNibbles ? 2 : 1}}, .columns = {{4, 8}, {8, 128}}};
    default: fail(kInternal, "packing {} is not stored in words", static_cast<int>(format.packing));
    }
}

} // namespace

Buffer bytesOfTile(const Buffer &words, const Format &format, const Slice &columns) {
    const int64_t height = blockLayoutOf(format).height();
    const int64_t bitsPerColumn = height * format.bits;
    const Dims shape{ceilDiv(format.sizeK, height), format.columns * bitsPerColumn / 8};
    return bytesOfTile(words.with(Tensor::dense(INFINI_DTYPE_U8, shape)), bitsPerColumn, columns);
}

Buffer bytesOfTile(const Buffer &lines, int64_t bitsPerColumn, const Slice &columns) {
    Slice bytes = columns;
    for (int64_t *count : {&bytes.first, &bytes.size, &bytes.step}) *count = ceilDiv(*count * bitsPerColumn, 8);
    return lines.slice(1, bytes);
}

Buffer unpackFields(const Buffer &bytes, int bits) {
    if (bits == 8) return bytes;
    return evaluate((bytes & 15) | (bytes >> 4) << 8, INFINI_DTYPE_U16).viewedAs(INFINI_DTYPE_U8);
}

Buffer unpackCodes(const Buffer &bytes, const Format &format) {
    const BlockLayout block = blockLayoutOf(format);
    const Buffer fields = unpackFields(bytes, format.bits);
    const Dims shape{fields.shape[0] * block.height(), fields.shape[1] / block.height()};
    return evaluate(block.inOrder(fields), INFINI_DTYPE_U8).reshaped(shape).slice(0, 0, format.sizeK);
}

void packCodes(const Buffer &bytes, const Buffer &codes, const Format &format) {
    Builder &plan = *bytes.plan;
    const Buffer fields = format.bits == 8 ? bytes : plan.temporary(bytes.dtype, {bytes.shape[0], 2 * bytes.shape[1]});
    const Buffer ordered = blockLayoutOf(format).inOrder(fields);
    plan.copy(ordered, codes.reshaped(ordered.shape));
    if (format.bits == 8) return;
    const Buffer pairs = fields.viewedAs(INFINI_DTYPE_U16);
    assign(bytes, (pairs | pairs >> 4) & 255);
}

void copyColumns(const Buffer &y, const Buffer &stored, ColumnOrder order) {
    if (order == ColumnOrder::kPlain) return y.plan->copy(y, stored);
    // Either order swaps two digits of a column's number.
    const int64_t columns = y.extent(-1);
    const Dims digits = order == ColumnOrder::kGrouped ? Dims{columns / 64, 8, 8, 1} : Dims{columns / 32, 4, 4, 2};
    y.plan->copy(y.unflattened(-1, digits), stored.unflattened(-1, digits).transposed(-3, -2));
}

} // namespace infini::packed
