// What a packed GEMM computes, and where its rows are. Read by the host and by NVRTC.
#pragma once

#include "infiniop/gemm/packed/format-device.h"

namespace infini::packed {

inline constexpr int kFewTileRows = 16, kManyTileRows = 128, kLoneTileRows = 8;

// The last two are gated: the matrix has the gate's columns, and then the up projection's.
enum class Activation : int { kNone, kSilu, kSwiglu, kSituglu };

// A gated activation has two projections, gate and up, and so two accumulators for each output.
constexpr int projectionsOf(Activation activation) { return activation >= Activation::kSwiglu ? 2 : 1; }

// The rows of y in the order of their experts, each expert's padded to whole tiles with numbers beyond the last row.
struct Routes {
    const int *order;
    const int *experts; // Of each tile.
    const int *length;  // Of the order.
};

struct Args {
    void *y;
    const void *x;
    Weights weights;
    const void *bias;
    const float *rowScales, *columnScales;
    Routes routes;
    const void *const *tables[2]; // Each expert's codes, of gate and up, if they are separate allocations.
    const Format *format;         // On the host. Its groups, zero and grids' strides replace the planned ones.
    const int *permutation;       // The column of x for each row of the weights, as GPTQ's act-order has it.
};

// Some rows that have one matrix.
struct RowTile {
    long long first;
    int expert; // Negative for a tile that is not in use.
};

// y = activation((x @ weights) * row scale * column scale * alpha + bias), where a null operand has no effect.
struct GemmSpec {
    Format format; // Of one projection.
    long long rows;
    long long xPitch, yPitch;
    float alpha = 1;
    Activation activation = Activation::kNone;
    bool permutesBias = false;
    int experts = 0; // With these, the rows are listed by Routes.
    int fanOut = 1;  // Neighbouring rows of y that have one row of x.
    int tileRows = 0;
    // Each row has a tile of kLoneTileRows to itself, and Routes has only the rows' unchecked experts.
    bool unsorted = false;

    int projections() const { return projectionsOf(activation); }

    long long tiles() const {
        if (experts == 0) return (rows + tileRows - 1) / tileRows;
        if (unsorted) return rows;
        const long long most = rows / tileRows + experts;
        return most < rows ? most : rows;
    }

    RowTile tileAt(const Args &args, long long number) const {
        const long long first = number * tileRows;
        if (experts == 0) return {first, 0};
        if (unsorted) return {first, args.routes.experts[number] < experts ? args.routes.experts[number] : -1};
        return {first, first < *args.routes.length ? args.routes.experts[number] : -1};
    }

    // The same for tiles that are cut into parts of so many rows, of which some hold only padding.
    RowTile partOfTile(const Args &args, long long number, int partRows) const {
        if (partRows == tileRows) return tileAt(args, number);
        const int parts = tileRows / partRows;
        const RowTile part{number * partRows, tileAt(args, static_cast<unsigned>(number) / parts).expert};
        return part.expert >= 0 && rowAt(args, part, 0) >= 0 ? part : RowTile{0, -1};
    }

    // Of y, or -1 for padding.
    long long rowAt(const Args &args, const RowTile &tile, int i) const {
        if (unsorted) return (tile.first + i) % kLoneTileRows == 0 ? (tile.first + i) / kLoneTileRows : -1;
        const long long row = experts == 0 ? tile.first + i : args.routes.order[tile.first + i];
        return row < rows ? row : -1;
    }
    long long inputOf(long long row) const {
        return (fanOut == 1 ? row : static_cast<unsigned>(row) / fanOut) * xPitch;
    }

    Weights weightsOf(const Args &args, int expert, int projection) const {
        Weights weights = args.weights;
        if (!format.isByColumns()) return weights;
        const long long before = static_cast<long long>(expert * projections() + projection) * format.columns;
        const long long bytes =
            format.packing == Packing::kPlain ? format.columnStride * (format.bits / 8) : format.sizeK / 2;
        weights.codes = args.tables[0] != nullptr ? args.tables[projection][expert]
                                                  : static_cast<const char *>(weights.codes) + before * bytes;
        if (format.packing == Packing::kMxfp4)
            weights.scales = static_cast<const char *>(weights.scales) + before * (format.sizeK / 32);
        return weights;
    }

    long long biasOf(int expert, int projection, int n) const {
        return permutesBias ? channelPlace(n)
                            : static_cast<long long>(expert * projections() + projection) * format.columns + n;
    }
};

} // namespace infini::packed
