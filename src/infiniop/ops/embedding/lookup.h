#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/loop.h"

namespace infini::embedding {

// Copies one row of a table for each index.
struct Lookup {
    struct Args {
        void *output;
        const void *indices;
        const void *weight;
    };

    Dtype indexType;
    int elementBytes;
    int64_t vocabulary;
    int64_t weightPitch;
    Loop::Dim row; // Over the output and the weight.
    Loop tokens;   // Over the output and the indices.
};

} // namespace infini::embedding
