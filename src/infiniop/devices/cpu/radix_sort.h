// A stable sort of one list on one thread, least significant digit first.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>

namespace infini::cpu {

// An Entry has an unsigned `key`, all but whose low `keyBits` are 0, and a `position`, which ascends along the list.
// `spare` is as long as the list.
template <class Entry> void radixSort(Entry *entries, Entry *spare, int64_t count, int keyBits) {
    using Place = decltype(Entry::position);
    constexpr int kDigitBits = 8;
    constexpr int kBins = 1 << kDigitBits;
    if (count < 3 * keyBits) {
        return std::sort(entries, entries + count, [](const Entry &a, const Entry &b) {
            return a.key != b.key ? a.key < b.key : a.position < b.position;
        });
    }
    Entry *from = entries;
    Entry *to = spare;
    for (int shift = 0; shift < keyBits; shift += kDigitBits, std::swap(from, to)) {
        std::array<Place, kBins> places{};
        for (int64_t i = 0; i < count; ++i) ++places[(from[i].key >> shift) % kBins];
        std::exclusive_scan(places.begin(), places.end(), places.begin(), Place{0});
        for (int64_t i = 0; i < count; ++i) to[places[(from[i].key >> shift) % kBins]++] = from[i];
    }
    if (from != entries) std::copy_n(from, count, entries);
}

} // namespace infini::cpu
