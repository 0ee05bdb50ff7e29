// The engine that picks tokens from logits. It selects by count and by mass, and never sorts.
#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/validate.h"
#include "infiniop/sort/sample/choice-device.h"

namespace infini::sample {

// The scalars are arrays in host memory, with an element for each row.
struct Args {
    void *result;
    const void *logits;
    const float *random, *topP;
    const int *topK;
    const float *temperature;

    Choice choice(int64_t row, int64_t vocabulary) const {
        return {random[row], topP[row], temperature[row], topK[row] > 0 && topK[row] < vocabulary ? topK[row] : 0};
    }
};

// Rows of logits are dense.
struct Problem : Layout {
    using Args = sample::Args;
    Dtype dtype;
};

// The last axis of `logits` has 1 to 2^30 elements, and the integer dtype of `tokens` can name each.
void requireVocabulary(Named tokens, Named logits);

// `result` is [B] and `probs` is [B, V]. Checks the rest, and each run's scalars.
Plan<Args> plan(const Device &device, const Tensor &result, const Tensor &probs);

} // namespace infini::sample
