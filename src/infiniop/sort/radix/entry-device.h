// Stable sorts of lists of entries, for the back ends of other engines. Read by the host and by NVRTC.
#pragma once

namespace infini::sort {

// Word is an unsigned integer of 4 or 8 bytes.
template <class Word> struct alignas(2 * sizeof(Word)) Entry { Word key, position; };

inline constexpr int kDigitBits = 8;
inline constexpr int kBins = 1 << kDigitBits;

// Whether positions and counts up to this need words of 8 bytes.
constexpr bool needsLongWords(long long count) { return count >= 1LL << 31; }

} // namespace infini::sort
