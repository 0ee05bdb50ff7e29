// Read by the host and by NVRTC.
#pragma once

namespace infini::norm {

// The tensors of a normalisation. All but kY and kX are optional.
enum Role {
    kY,
    kX,
    kAddend,    // Added to x first.
    kSide,      // Receives that sum if there is an addend, or else the result before weight and bias.
    kDeviation, // Receives one value for each row.
    kWeight,    // These two have the shape of one row.
    kBias,
    kRoles,
};

// The loop over rows has the roles up to kDeviation as its operands, and then this one: its offset is how many more
// elements of a row are visible than of the first row.
inline constexpr int kMoreVisible = kDeviation + 1;
inline constexpr int kRowOperands = kMoreVisible + 1;

struct Pointers {
    void *of[kRoles];
};

// What is known of a part of a row, after its elements are multiplied by the scale.
template <class V> struct Partial {
    V pivot, count;
    V sums[2];
    V scale;
};

} // namespace infini::norm
