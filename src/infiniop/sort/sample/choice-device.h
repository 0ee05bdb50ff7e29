// Read by the host and by NVRTC.
#pragma once

#include "common/indices-device.h"

namespace infini::sample {

// The bound of a penalty, and where greater parameters saturate when they are checked.
inline constexpr int kLarge = 1'000'000'000;
inline constexpr int kUnbounded = kLarge + 1;

struct Layout {
    long long rows, vocabulary;
    long long pitch; // From one row of logits to the next.
    long long resultStride;
    IndexType resultType;
};

// One row's scalars.
struct Choice {
    float random, topP, temperature;
    int topK; // 0 if it does not limit.

    bool isGreedy() const { return random == 0 || topP == 0 || topK == 1 || temperature == 0; }

    // The mass that the chosen token is the first to reach, from the mass of the top k and that of all.
    double limit(double ofTopK, double ofAll) const {
        const double nucleus = topP * ofAll;
        return random * (topP < 1 && nucleus < ofTopK ? nucleus : ofTopK);
    }
};

} // namespace infini::sample
