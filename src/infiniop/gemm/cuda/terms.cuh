// Fetches what a tile needs besides its operands, so that neither the loads nor the epilogue wait for it.
#pragma once

#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/gemm/cuda/epilogue.cuh"
#include "infiniop/gemm/cuda/tiles.h"

namespace infini::gemm {

// Of any type but F8.
INFINI_INLINE float loadElement(const void *data, I64 offset, Element type) {
    if (type == Element::kF32) return static_cast<const float *>(data)[offset];
    const U16 bits = static_cast<const U16 *>(data)[offset];
    return type == Element::kF16 ? widen(F16{bits}) : widen(BF16{bits});
}

INFINI_INLINE float scaleAt(const Scales &scales, int group, int line) {
    return scales.data != nullptr ? *scales.at(group, line) : 1.0F;
}

INFINI_INLINE Epilogue termsOfLine(const Terms &terms, int group, int line, bool addsBias = true) {
    const float scale = scaleAt(terms.columnScales, group, line);
    if (terms.bias == nullptr || !addsBias) return Epilogue::withoutBias(scale);
    return {scale, loadElement(terms.bias, group * terms.biasGroupStride + line * terms.biasStride, terms.biasType)};
}

INFINI_INLINE void prefetchTerms(const Terms &terms, int group, int line) {
    if (terms.columnScales.data != nullptr) prefetchLineToL2(terms.columnScales.at(group, line));
    if (terms.bias != nullptr)
        prefetchLineToL2(static_cast<const char *>(terms.bias) +
                         (group * terms.biasGroupStride + line * terms.biasStride) * bytesOf(terms.biasType));
}

// In shared memory. Entries beyond the tile's rows hold anything.
template <int kRows, int kPlaces> struct alignas(16) TileTerms {
    Epilogue places[kPlaces];
    int xRows[kRows], yRows[kRows];
    float rowScales[kRows];

    template <int kThreads> INFINI_INLINE void load(const Tiling &tiling, const Tile &tile, int thread) {
        const RowGroups &rows = tiling.rows;
#pragma unroll 2
        for (int i = thread; i < tile.count; i += kThreads) {
            const int position = tile.first + i;
            const int listed = gathers(rows.mode) || scatters(rows.mode) ? rows.order[position] : position;
            const int xRow = unsigned(gathers(rows.mode) ? listed : position) / rows.fanOut;
            xRows[i] = xRow;
            yRows[i] = scatters(rows.mode) ? listed : position;
            rowScales[i] = scaleAt(tiling.terms.rowScales, 0, xRow);
        }
#pragma unroll 2
        for (int i = thread; i < kPlaces; i += kThreads)
            places[i] = termsOfLine(tiling.terms, tile.group, tiling.columns.lineOf(tile.place + i), tile.split == 0);
    }
};

} // namespace infini::gemm
