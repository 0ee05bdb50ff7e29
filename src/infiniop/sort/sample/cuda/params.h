#pragma once

#include "infiniop/sort/sample/choice-device.h"

namespace infini::sample {

inline constexpr int kThreads = 512;
inline constexpr int kWarps = kThreads / 32;
inline constexpr int kMaxTeam = 16; // Blocks that share a row.
// A block that selects has a ring of logits in dynamic shared memory, and a list of candidates, or two in a cluster.
inline constexpr int kRingSlots = 6;
inline constexpr int kRingBytes = kRingSlots * kThreads * 16;
inline constexpr int kListBytes = 16 << 10;
inline constexpr int kMaximumBytes = 16; // The most that a warp's greatest logit and its index take.
inline constexpr int kRowsPerLaunch = 128;
inline constexpr int kScoreThreads = 256;
inline constexpr int kScoresPerThread = 4;

// What one launch works on.
struct Batch {
    void *result;
    const void *logits;
    Layout layout;
    int team; // A power of two.
};

struct GreedyParams {
    Batch batch;
    void *maxima; // [row][block][warp], or null if each team is a cluster.
};

struct PickParams {
    Batch batch;
    Choice choices[kRowsPerLaunch];
};

// The rows of a tensor, whose data is null if it is absent.
template <class T> struct Strided {
    T *data;
    long long stride;

    T *rowAt(long long row) const { return data + row * stride; }
};

// A value for each row, with its Domain.
struct Parameter : Strided<const float> {
    IndexRange range;
};

struct RngState : Strided<const unsigned long long> {
    long long offsetStride; // From a seed to its offset.
};

struct Integers : Strided<const void> {
    IndexType type;
};

// `firstRow` is that of all but the batch.
struct DrawParams {
    Batch batch;
    long long firstRow;
    Strided<float> probs;
    Parameter temperature, topP, minP, uniforms;
    Integers topK;
    RngState rngState;
};

// `firstRow` is that of all but the scores.
struct ScoreParams {
    Strided<float> scores;
    Strided<const void> logits;
    long long firstRow;
    int vocabulary, blocksPerRow;
    Strided<const float> bias;
    Strided<const int> counts;
    Strided<const unsigned> bitmask;
    Parameter repetition, frequency, presence;
};

// [row][position]
template <class T> struct Grid {
    T *data;
    long long rowStride, positionStride;

    long long offsetOf(long long row, long long position) const { return row * rowStride + position * positionStride; }
};

struct VerifyParams {
    Grid<void> tokens, accepted;
    Grid<const void> drafts;
    IndexType tokenType, acceptedType, draftType;
    Grid<const float> target, proposal;
    RngState rngState;
    IndexRange range;
    long long length;
    int vocabulary, team;
};

} // namespace infini::sample
