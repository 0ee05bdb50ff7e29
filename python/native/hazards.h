// Overlaps that no single C operator can see: a step writes one of the caller's arrays, and a later one uses another.
#pragma once

#include "array.h"
#include "step.h"

namespace infini::python {

class Hazards {
public:
    Hazards() = default;
    // The arrays are a call's, by position.
    Hazards(std::span<const Step> steps, std::span<const Array> arrays);

    // Throws before any step has run, so that nothing is lost.
    void check(std::span<const Array> arrays) const;

private:
    std::vector<std::pair<Address, Address>> pairs_; // What is written, and what must not overlap it.
};

} // namespace infini::python
