// A stable radix sort of lists of entries, for back ends whose kernels write and read the entries themselves.
#pragma once

#include "infiniop/core/builder.h"
#include "infiniop/sort/radix/entry-device.h"

namespace infini::sort {

// A stable sort by one digit of the keys. The lists of Entry<Word> have one length, and lie end to end.
struct RadixPass {
    struct Args {
        void *to;
        const void *from;
        int shift; // The digit's lowest bit.
    };

    Dtype word;
    int64_t lists, length;
};

// Sorts [lists, length, 2] words by the low bits of their keys, and returns where the result is. Overwrites `entries`.
Buffer radixSort(const Buffer &entries, int keyBits);

} // namespace infini::sort
