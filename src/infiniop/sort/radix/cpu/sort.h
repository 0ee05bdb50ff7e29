#pragma once

#include "infiniop/sort/radix/entry-device.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>

namespace infini::sort {

// Sorts entries whose positions ascend by the low `keyBits` of their keys, the rest being 0. `spare` is as long.
template <class Word> void sortOnCpu(Entry<Word> *entries, Entry<Word> *spare, int64_t count, int keyBits) {
    if (count < 3 * keyBits) {
        return std::sort(entries, entries + count, [](const Entry<Word> &a, const Entry<Word> &b) {
            return a.key != b.key ? a.key < b.key : a.position < b.position;
        });
    }
    Entry<Word> *from = entries;
    Entry<Word> *to = spare;
    for (int shift = 0; shift < keyBits; shift += kDigitBits, std::swap(from, to)) {
        std::array<Word, kBins> places{};
        for (int64_t i = 0; i < count; ++i) ++places[(from[i].key >> shift) % kBins];
        std::exclusive_scan(places.begin(), places.end(), places.begin(), Word{0});
        for (int64_t i = 0; i < count; ++i) to[places[(from[i].key >> shift) % kBins]++] = from[i];
    }
    if (from != entries) std::copy_n(from, count, entries);
}

} // namespace infini::sort
