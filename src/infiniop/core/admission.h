// What a run's pointers are checked against: NULL, alignment and overlap.
#pragma once

#include "common/footprint.h"
#include "infiniop/core/signature.h"
#include "infiniop/core/tensor.h"

namespace infini {

inline Footprint footprintOf(const Tensor &tensor) { return {sizeOf(tensor.dtype), tensor.shape, tensor.strides}; }

// A buffer of a run, under its name in the operator's header.
struct Placed {
    const char *name;
    const Footprint &footprint;
    const void *data;
};

// For buffers that a signature cannot list. NULL overlaps nothing.
void requireApart(const Placed &written, const Placed &other);

class Admission {
public:
    // Throws for a missing tensor, or an output that overlaps itself.
    Admission(const Signature &signature, std::span<const Tensor *const> tensors);

    // Throws unless a run on these buffers is safe.
    void check(std::span<const void *const> data) const;
    void checkWorkspace(std::span<const void *const> data, const void *workspace, size_t bytes) const;

    bool touches(size_t operand) const { return buffers_[operand].alignment != 0; }

private:
    struct Buffer {
        uint8_t alignment = 0; // 0 if the run does not touch it.
        uint16_t rivals = 0;   // A bit for each operand that this one, being written, must not overlap.
        uint16_t twins = 0;    // Those of them whose very elements it may be.
        Footprint footprint;
    };

    void checkApart(std::span<const void *const> data, size_t written, size_t other) const;

    const Signature &signature_;
    std::vector<Buffer> buffers_;
};

} // namespace infini
