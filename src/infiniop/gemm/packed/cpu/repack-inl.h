// From 4-bit AWQ and GPTQ to Marlin.
//
// With k = 8 high + 2 quad + odd and n = 16 part + 8 upper + column, a byte of a tile has the two codes that differ in
// `high`, and its bytes are [column][quad][part][odd][upper]. So codes are paired into bytes, which are then
// transposed.
#if defined(INFINI_PACKED_REPACK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_PACKED_REPACK_INL_H
#undef INFINI_PACKED_REPACK_INL_H
#else
#define INFINI_PACKED_REPACK_INL_H
#endif

#include "common/cpu/span-inl.h"
#include "infiniop/devices/cpu/transpose-inl.h"
#include "infiniop/gemm/packed/format-device.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {

using FourWords = hn::Full128<uint32_t>;

// Bytes made of the lower codes of two rows' bytes, or of their upper codes.
HWY_INLINE hn::Vec<FourWords> pairCodes(const uint32_t *low, const uint32_t *high, int upperCodes) {
    const auto nibbles = [&](const uint32_t *words) HWY_ATTR {
        return hn::And(hn::ShiftRightSame(hn::LoadU(FourWords(), words), 4 * upperCodes),
                       hn::Set(FourWords(), 0x0F0F0F0F));
    };
    return hn::Or(nibbles(low), hn::ShiftLeft<4>(nibbles(high)));
}

// A word has the rows of one column: a byte for each quad, and in it a code for each `odd`.
HWY_INLINE void repackGptqTile(uint8_t *tile, const uint32_t *words, int64_t columns) {
    HWY_ALIGN uint32_t paired[16][8];
#pragma GCC unroll 16
    for (int line = 0; line < 16; ++line) {
        const uint32_t *low = words + line / 4 * 16 + line % 2 * 8;
        for (int i = 0; i < 8; i += 4)
            hn::Store(pairCodes(low + i, low + i + columns, line / 2 % 2), FourWords(), paired[line] + i);
    }
    transposeTile(tile, 16, reinterpret_cast<const uint8_t *>(paired), 32, 16, 32);
}

// A row has a word for each part and `upper`. Its bytes' lower codes are the columns 0, 4, 1 and 5, and their upper
// codes are two columns on.
HWY_INLINE void repackAwqTile(uint8_t *tile, const uint32_t *words, int64_t pitch) {
    const hn::Full128<uint64_t> pairs;
    const hn::Full128<uint8_t> bytes;
    HWY_ALIGN uint64_t paired[8][8];
#pragma GCC unroll 8
    for (int line = 0; line < 8; ++line) {
        for (int i = 0; i < 8; i += 4) {
            const auto ofRow = [&](int odd) HWY_ATTR {
                const uint32_t *low = words + (line / 2 * 2 + odd) * pitch + i;
                return hn::BitCast(pairs, pairCodes(low, low + 8 * pitch, line % 2));
            };
            hn::Store(hn::InterleaveLower(pairs, ofRow(0), ofRow(1)), pairs, paired[line] + i);
            hn::Store(hn::InterleaveUpper(pairs, ofRow(0), ofRow(1)), pairs, paired[line] + i + 2);
        }
    }
#pragma GCC unroll 8
    for (int line = 0; line < 8; ++line) {
        hn::Vec<decltype(bytes)> ofByte[4];
        hn::LoadInterleaved4(bytes, reinterpret_cast<const uint8_t *>(paired[line]), ofByte[0], ofByte[1], ofByte[2],
                             ofByte[3]);
#pragma GCC unroll 4
        for (int b = 0; b < 4; ++b)
            hn::StoreU(ofByte[b], bytes, tile + (b % 2 * 4 + b / 2 + line % 2 * 2) * 64 + line / 2 * 16);
    }
}

inline HWY_FLATTEN void repackTiles(uint32_t *tiles, const uint32_t *words, const packed::Format &from) {
    const int64_t columns = from.columns;
    const bool isAwq = from.packing == packed::Packing::kAwq;
    for (int64_t n = 0; n < columns; n += 64) {
        auto *tile = reinterpret_cast<uint8_t *>(tiles + 2 * n);
        prefetchSpan(words + 2 * (columns + n), 128); // The next rows, in the order of memory.
        isAwq ? repackAwqTile(tile, words + n / 8, columns / 8) : repackGptqTile(tile, words + n, columns);
    }
}

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
