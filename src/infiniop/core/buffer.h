// Handles to memory that a plan will use: views of a run's arguments and of its temporaries.
#pragma once

#include "infiniop/core/loop.h"

namespace infini {

class Builder;

inline constexpr int kMaxNesting = 4;

// The part of an axis that a turn of a loop works on. It starts at first + step * the number of the turn.
struct Slice {
    Builder *plan;
    int64_t first, size;
    int64_t step = 0;
    int depth = 0; // Of the loop.
};

// Where a buffer's first element is in a run.
struct Location {
    enum Kind : uint8_t { kAbsolute, kArgument, kTemporary };

    Kind kind = kAbsolute;
    int index = 0; // The offset of the pointer in the run's Args, or the number of the temporary.
    int64_t bytes = 0;
    std::array<int64_t, kMaxNesting> bytesPerTurn = {};

    bool operator==(const Location &) const = default;
};

// Views copy nothing, and every dimension may count from the end.
struct Buffer : Tensor {
    // `count` elements from `first` on; a negative step goes backwards.
    Buffer slice(int dim, int64_t first, int64_t count, int64_t step = 1) const;
    Buffer slice(int dim, const Slice &part) const;
    // These drop the dimension. The slice has a size of 1.
    Buffer select(int dim, int64_t index) const { return slice(dim, index, 1).squeezed(dim); }
    Buffer select(int dim, const Slice &turn) const { return slice(dim, turn).squeezed(dim); }
    Buffer flipped(int dim) const { return slice(dim, extent(dim) - 1, extent(dim), -1); }

    Buffer permuted(std::initializer_list<int> order) const { return with(Tensor::permuted(order)); }
    Buffer transposed(int a = -2, int b = -1) const;
    Buffer squeezed(int dim) const;
    Buffer unsqueezed(int dim) const;
    // Broadcasts as in NumPy.
    Buffer expanded(DimsView extents) const;
    // One dimension as several, whose product is its extent.
    Buffer unflattened(int dim, const Dims &extents) const;
    // The dimensions [first, last] as one. Unless canFlatten(), that is an internal error.
    Buffer flattened(int first = 0, int last = -1) const;
    bool canFlatten(int first = 0, int last = -1) const;
    // Of a buffer that can be flattened.
    Buffer reshaped(const Dims &extents) const;
    // The same bits. If the sizes differ the last dimension is dense, and its extent changes.
    Buffer viewedAs(Dtype other) const;
    // Any layout, `offset` of its own elements further on.
    Buffer with(Tensor layout, int64_t offset = 0) const;

    int64_t extent(int dim) const { return shape[axis(dim)]; }
    int axis(int dim) const { return dim < 0 ? dim + rank() : dim; }
    bool operator==(const Buffer &) const = default;

    Builder *plan = nullptr;
    Location location = {};
};

// One operand of a loop, with the outermost dimension first, and then any further ones.
Tensor tensorOf(Dtype dtype, const Loop &loop, int operand, std::initializer_list<Loop::Dim> inner = {});

} // namespace infini
