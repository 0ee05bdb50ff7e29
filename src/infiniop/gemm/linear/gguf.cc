// GGUF's blocks. Each reader takes U8 [blocks, a block's bytes, columns].
#include "infiniop/gemm/linear/formats.h"

namespace infini::linear {
namespace {

Buffer halfAt(const Buffer &blocks, int byte) {
    return evaluate(blocks.select(1, byte) | blocks.select(1, byte + 1) << 8, INFINI_DTYPE_U16).viewedAs(kF16);
}

// The fields of `count` bytes, where each run of bytes holds as many runs of fields as a byte has fields.
Buffer fieldsAt(const Buffer &blocks, int first, int count, int run, int bits) {
    return fieldsOf(blocks.slice(1, first, count).unflattened(1, {count / run, run}), bits);
}

Buffer withHighBits(const Buffer &low, const Buffer &high) { return evaluate(low | high << 4, INFINI_DTYPE_U8); }

ColumnTile readQ40(const Buffer &blocks) { return {fieldsAt(blocks, 2, 16, 16, 4), halfAt(blocks, 0)}; }

ColumnTile readQ80(const Buffer &blocks) {
    return {evaluate(blocks.slice(1, 2, 32) ^ 128, INFINI_DTYPE_U8).flattened(0, 1), halfAt(blocks, 0)};
}

// Eight scales and eight minima of 6 bits share 12 bytes. The first four of each have a byte, whose top bits are those
// of the other four, and those keep their low bits in the last 4 bytes.
ColumnTile withScalesAndMinima(const Buffer &blocks, const Buffer &codes) {
    const auto sixBits = [&](int first, int shiftOfLast) {
        const Buffer own = blocks.slice(1, first, 4);
        const Buffer values = blocks.plan->temporaryLike(blocks.narrowed(1, 8));
        assign({values.slice(1, 0, 4), values.slice(1, 4, 4)},
               {own & 63, (blocks.slice(1, 12, 4) >> shiftOfLast & 15) | (own >> 6) << 4});
        return values.flattened(0, 1);
    };
    return {codes, sixBits(4, 0).viewedAs(INFINI_DTYPE_I8), sixBits(8, 4), halfAt(blocks, 0), halfAt(blocks, 2)};
}

ColumnTile readQ4K(const Buffer &blocks) { return withScalesAndMinima(blocks, fieldsAt(blocks, 16, 128, 32, 4)); }

ColumnTile readQ5K(const Buffer &blocks) {
    return withScalesAndMinima(blocks, withHighBits(fieldsAt(blocks, 48, 128, 32, 4), fieldsAt(blocks, 16, 32, 32, 1)));
}

ColumnTile readQ6K(const Buffer &blocks) {
    return {.codes = withHighBits(fieldsAt(blocks, 0, 128, 64, 4), fieldsAt(blocks, 128, 64, 32, 2)),
            .scales = evaluate(blocks.slice(1, 192, 16).viewedAs(INFINI_DTYPE_I8), INFINI_DTYPE_I8).flattened(0, 1),
            .superScales = halfAt(blocks, 208)};
}

struct BlockType {
    int bytes, weights, groupSize;
    Code code;
    Scale scale;
    Offset offset;
    ColumnTile (*read)(const Buffer &blocks);
};

// In the order of Gguf.
constexpr BlockType kBlockTypes[] = {
    {18, 32, 32, Code::kInt4, Scale::kF16, Offset::kNone, readQ40},
    {34, 32, 32, Code::kInt8, Scale::kF16, Offset::kNone, readQ80},
    {144, kSuperGroup, 32, Code::kInt4, Scale::kTwoLevel, Offset::kMinimum, readQ4K},
    {176, kSuperGroup, 32, Code::kInt5, Scale::kTwoLevel, Offset::kMinimum, readQ5K},
    {210, kSuperGroup, 16, Code::kInt6, Scale::kTwoLevel, Offset::kNone, readQ6K},
};

} // namespace

Checkpoint ggufCheckpoint(const Stored &stored, Gguf type) {
    const BlockType &block = kBlockTypes[static_cast<int>(type)];
    const Tensor &weight = stored.weight;
    requireDtype(NAMED(weight), {INFINI_DTYPE_U8});
    requireRank(NAMED(weight), 2, 2);
    REQUIRE(weight.shape[1] % block.bytes == 0, kBadShape, "weight is {}; need rows of whole blocks, each of {} bytes",
            weight.shape, block.bytes);
    const int64_t blocks = widthOf(NAMED(weight), 1) / block.bytes;
    const Layout layout = completed(stored, {.columns = weight.shape[0],
                                             .sizeK = blocks * block.weights,
                                             .code = block.code,
                                             .scale = block.scale,
                                             .offset = block.offset,
                                             .groups = blocks * block.weights / block.groupSize});
    return {layout, [=](const Sources &sources, const Slice &columns) {
                return block.read(columnsOf(sources.weight, columns).unflattened(0, {blocks, block.bytes}));
            }};
}

} // namespace infini::linear
