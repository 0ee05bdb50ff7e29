// The layouts of docs/quantisation.md as strided views, with which a plan converts them on any device.
#pragma once

#include "infiniop/core/builder.h"
#include "infiniop/gemm/packed/format-device.h"

namespace infini::packed {

// A tile of columns that starts at a multiple of this has whole bytes of every packing to itself.
inline constexpr int64_t kColumnBlock = 64;

// The bytes of a tile of columns, as [lines, bytes], for a format that is stored in words: kAwq, kGptq or Marlin's.
Buffer bytesOfTile(const Buffer &words, const Format &format, const Slice &columns);
// The same for any U8 [lines, bytes] in which each column has so many bits of a line.
Buffer bytesOfTile(const Buffer &lines, int64_t bitsPerColumn, const Slice &columns);

// Each field of U8 [..., bytes] as a byte of its own, from the low bits up.
Buffer unpackFields(const Buffer &bytes, int bits);
// Between the bytes of a tile and its codes, which are a dense U8 [K, columns].
Buffer unpackCodes(const Buffer &bytes, const Format &format);
void packCodes(const Buffer &bytes, const Buffer &codes, const Format &format);

// How Marlin stores the columns of its other arrays: see groupedPlace() and channelPlace().
enum class ColumnOrder : uint8_t { kPlain, kGrouped, kChannel };
// Copies `stored`, which broadcasts, and puts its columns in order.
void copyColumns(const Buffer &y, const Buffer &stored, ColumnOrder order);

} // namespace infini::packed
