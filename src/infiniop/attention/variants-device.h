// What attention can do beyond plain causal or full softmax(q @ k^T) @ v. Read by the host and by NVRTC.
//
// A function with a template argument kMay handles only the variants in that set, and compiles to nothing for the
// others. A kernel passes any set that includes those of its problem.
#pragma once

#include "common/reals-device.h"

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

namespace infini::attention {

enum Variant : unsigned {
    kPlain = 0,
    // The key range
    kWindow = 1 << 0,
    kChunks = 1 << 1,
    // Each score, in this order
    kSoftcap = 1 << 2,
    kTwoSidedAlibi = 1 << 3, // Slopes without causality. With it they are plain.
    kBias = 1 << 4,
    kScoreModifier = 1 << 5, // No function here applies it.
    kMask = 1 << 6,
    kTreeMask = 1 << 7,
    // The epilogue
    kSinks = 1 << 8,
    kLse = 1 << 9,
    // The KV loader
    kPackedKeys = 1 << 10,
    kF8Cache = 1 << 11,
    kKvScales = 1 << 12,

    kAnyVariant = (1 << 13) - 1,
    // With one of these, even a tile that lies inside every row's key range goes through RowScores.
    kPerScore = kSoftcap | kTwoSidedAlibi | kBias | kScoreModifier | kMask | kTreeMask,
};

// Each is null unless its variant is on. Either scale may be null even then.
struct VariantArgs {
    void *lse;
    const void *keyStarts;
    const void *sinks, *mask, *treeMask; // `mask` is the bias too.
    const void *kScale, *vScale;
    const void *modifierValues;
};

// The keys [first, end) of a sequence. first <= end.
struct KeyRange {
    int first, end;

    bool has(int key) const { return key >= first && key < end; }
};

inline float hiddenScore() { return floatOfBits(0xFF800000); }

// Turns the dot products of one row into scores, in natural units.
template <unsigned kMay> struct RowScores {
    KeyRange range;
    int position;
    float scale; // With that of k.
    float slope;
    float softcap; // Or 0.
    // Each starts at key 0, and is null if it is off.
    const unsigned char *mask;
    const void *bias;
    RealType biasType;
    long long maskStride; // Of the bias too.
    // Starts at the first new token, and covers these keys: none if it is off.
    const unsigned char *treeMask;
    KeyRange treeKeys;
    long long treeStride;

    // Reads no mask outside the range, so any key will do.
    float scoreOf(float dot, int key) const {
        if (!range.has(key) || isMasked(key)) return hiddenScore();
        const float added = biasOf(key);
        // A bias of -inf hides a NaN too.
        return (kMay & kBias) != 0 && added == hiddenScore() ? added : capped(dot * scale) + alibiOf(key) + added;
    }

    // The parts of scoreOf, for a key in the range.
    float capped(float score) const {
        return (kMay & kSoftcap) != 0 && softcap != 0 ? softcap * tanhf(score / softcap) : score;
    }
    float alibiOf(int key) const { return -slope * fabsf(static_cast<float>(key - position)); }
    float biasOf(int key) const {
        return (kMay & kBias) != 0 && bias != nullptr ? readReal(bias, key * maskStride, biasType) : 0;
    }
    bool isMasked(int key) const {
        return ((kMay & kMask) != 0 && mask != nullptr && mask[key * maskStride] == 0) || isOutsideTree(key);
    }
    bool isOutsideTree(int key) const {
        return (kMay & kTreeMask) != 0 && treeKeys.has(key) && treeMask[(key - treeKeys.first) * treeStride] == 0;
    }
};

} // namespace infini::attention
