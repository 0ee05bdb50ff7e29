// Stream compaction: keeps the elements whose flags are not zero, in row-major order. How many there are depends on the
// data, so unlike other plans these allocate their result and wait for it.
#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/tensor.h"

#include <memory>

namespace infini::compact {

// Flags and elements are dense. A first pass turns each flag into a bit, and a second follows the bits.
struct Problem {
    struct Args {
        const void *flags;
        const void *elements;
        void **result;
        size_t *found;
    };

    Dims shape;
    int flagBytes;
    uint64_t significant; // The bits of a flag that count.
    int elementBytes;     // 0 for coordinates.

    int64_t bytesPerHit() const {
        return elementBytes > 0 ? elementBytes : std::ssize(shape) * int64_t{sizeof(int64_t)};
    }
};

// With `elements`, the result has those, in the device's memory, or is null if there are none. Without, it has rows
// of I64 coordinates, from new[]. Takes any strides.
PlanFor<Problem> plan(const Device &device, const Tensor &flags, const Tensor *elements);

// As from new[] of any element type.
struct HostDeleter {
    void operator()(void *memory) const { ::operator delete[](memory); }
};
using HostResult = std::unique_ptr<void, HostDeleter>;

inline HostResult allocateOnHost(size_t bytes) { return HostResult(::operator new[](bytes)); }

} // namespace infini::compact
