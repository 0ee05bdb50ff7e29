#pragma once

#include <cstddef>
#include <vector>

namespace example {

class Settings;

// The rotary embedding, with whatever stretches it over a longer context than it was trained on.
struct Rope {
    // `theta` applies unless `rope` has its own.
    static Rope read(const Settings &rope, size_t headSize, float theta, float originalContext, float context);

    std::vector<float> frequencies; // Of the pairs, in radians for each position.
    float amplitude = 1;            // Of the sines and cosines.
};

} // namespace example
