// Read by the host and by NVRTC.
#pragma once

namespace infini::histogram {

// Equal bins between two bounds, both of which belong to them.
struct Bins {
    double least, greatest;
    int count;

    // `count` for a value outside them, or NaN. Rounds as PyTorch does.
    template <class Real> int binOf(Real x) const {
        const Real place = (x - Real(least)) * Real(count) / (Real(greatest) - Real(least));
        const bool inside = (x >= Real(least)) & (x <= Real(greatest));
        const int bin = int((inside & (place < Real(count))) ? place : Real(count));
        return inside ? (bin < count ? bin : count - 1) : count;
    }
};

} // namespace infini::histogram
