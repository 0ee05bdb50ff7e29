// Multi-head latent attention (MLA): all heads share one cached row for each key, which starts with its value.
#pragma once

#include "infiniop/attention/cuda/params.h"

namespace infini::attention {

inline constexpr int kMlaHeadDim = 576, kMlaValueDim = 512;
inline constexpr int kMlaRowBytes = 2 * kMlaHeadDim;

// The softmax of eight rows over some keys. The sums are in the order of a warp's registers, so that it writes and
// reads whole lines.
struct alignas(128) MlaPartial {
    static constexpr int kRows = 8, kStrips = kMlaValueDim / 16;

    struct alignas(16) Sums {
        float left[2], right[2]; // 8 columns apart
    } sums[kStrips][32];
    struct alignas(8) Weights {
        float maximum, total;
    } weights[kRows];
};

struct MlaTiling {
    static constexpr int kStages = 2;

    int rows, keys, threads, sharedBytes;
};

// Shared memory has the stages of keys, and then the queries for wgmma or each warp's scores for mma.sync.
inline constexpr MlaTiling kMlaWgmma{64, 64, 512, (MlaTiling::kStages + 1) * 64 * kMlaRowBytes + kSwizzlePeriod};
inline constexpr MlaTiling kMlaMma{32, 32, 256, MlaTiling::kStages * 32 * kMlaRowBytes + 8 * 16 * 32 * 4};

// A block's rows of one sequence, and the keys that its split has of it.
struct MlaWork {
    RowTile tile;
    int firstKey, endKey;
    bool isPartial;      // Whether other splits have the rest of them
    long long firstStep; // Of the sequence's first key, in the count of MlaScheduler
};

// Rows whose keys some blocks shared. The first of those has partial 1, since it did other work before; the rest have
// partial 0.
struct MlaShare {
    RowTile tile; // Has no rows if there are none.
    int sharers, rank;
};

// Each split is a team of blocks with neighbouring tiles of rows. They read the same keys at about the same time, so
// that memory delivers them once. Only the first and the last work of a block can be partial.
struct MlaSchedule {
    static constexpr int kMostSplits = 256;
    static constexpr int kMergeThreads = 512;

    int splits, team;
    int partialsEach;     // For the most rows that a block has
    MlaShare *shares;     // [block][2]
    MlaPartial *partials; // [block][2][partialsEach]
    float scale;          // For a loader with gaps, whose Geometry has a scale of 1.
    int slack;            // How many steps a block would spare by having no partials
    float mergeSteps;     // The time that each split adds to the merge
};

struct MlaTensorMap {
    TensorMap keys; // Over [page][head][token][headDim].
    int keysPerBox;
};

} // namespace infini::attention
