// Runs a score modifier on a kernel's tile of scores, as a plan of the expression engine.
#pragma once

#include "infiniop/attention/attention.h"

namespace infini::attention {

// Dense.
struct ScoreTile {
    static constexpr int kMostRows = 64, kMostKeys = 128;

    int rows, keys;
    bool isRowMajor;
};

class TileModifier {
public:
    TileModifier(const Device &device, const Problem &problem, ScoreTile shape);

    size_t workspace() const { return plan_.workspace; }

    // For the rows from `firstRow` on in a tile of rows, of which the last one repeats. Hidden scores stay hidden.
    void apply(float *scores, const Problem &problem, const Args &args, const RowTile &tile, int kvHead, int firstRow,
               int firstKey, void *workspace) const;

private:
    struct Operands {
        float *scores;
        const int64_t *positions, *keys, *heads, *sequence;
        const float *parameters; // [parameter][row]
    };

    ScoreTile shape_;
    Plan<Operands> plan_;
};

} // namespace infini::attention
