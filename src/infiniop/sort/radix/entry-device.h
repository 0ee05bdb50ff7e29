// What radix sorts and radix selects work on. Read by the host and by NVRTC.
#pragma once

namespace infini::sort {

// Word is an unsigned integer of 4 or 8 bytes.
template <class Word> struct alignas(2 * sizeof(Word)) Entry { Word key, position; };

inline constexpr int kDigitBits = 8;
inline constexpr int kBins = 1 << kDigitBits;

// Whether positions and counts up to this need words of 8 bytes.
constexpr bool needsLongWords(long long count) { return count >= 1LL << 31; }

// A list up to this long needs no sort: each of its entries can find its place with rankOf().
inline constexpr int kMostRanked = 256;

// How many of `count` keys a stable sort puts before the own-th.
template <class KeyAt> int rankOf(int own, int count, KeyAt keyAt) {
    const auto key = keyAt(own);
    int rank = 0;
    for (int i = 0; i < count; ++i) {
        const auto other = keyAt(i);
        rank += other < key || (other == key && i < own) ? 1 : 0;
    }
    return rank;
}

} // namespace infini::sort
