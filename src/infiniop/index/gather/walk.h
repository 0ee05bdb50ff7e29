// The problems that the back ends solve.
#pragma once

#include "infiniop/index/gather/gather.h"

namespace infini::gathering {

inline constexpr int kMostAxes = 3;

// A loop over the elements of y. Its operands are y, x as far as it is not mapped, and the position on each axis, which
// is linear in the coordinates as an offset is. No dimension moves along more than one of x and the axes.
struct Walk {
    static constexpr int kY = 0, kX = 1, kPosition = 2;

    std::vector<Axis> axes;
    Loop loop;
};

// Each element of y is one of x, bit for bit. If an axis has the rule kConstant, all have.
struct Pick {
    using Args = gathering::Args;

    int elementBytes;
    Walk walk;
    uint64_t bits; // What lies outside x.
};

// Each element of y reduces the product of its windows, which has at most kMostTaps elements.
struct Blend {
    using Args = gathering::Args;
    static constexpr int64_t kMostTaps = 2048;

    Dtype yType, xType; // With one compute type.
    bool maximum;
    Walk walk;
};

// The most elements that a window, or a part of one, takes from an axis.
inline int64_t tapsOf(const Axis &axis) { return axis.parts > 1 ? axis.partSize : std::min(axis.size, axis.extent); }

// The same for the product of its windows.
int64_t tapsOf(const Walk &walk);

// The same walk with another axis as the first.
Walk withFirstAxis(const Walk &walk, size_t axis);

// A walk as rows of y, along which only the position on the first axis moves. If no
// mapped axis moves along the rows, an identity is added as the first.
struct Rows {
    explicit Rows(const Walk &whole);

    Walk walk; // Over the starts of the rows.
    int64_t width = 1, yStride = 1;
    int64_t step = 1; // Of the position.
};

// `dims` are innermost first.
Loop loopOf(std::span<const Loop::Dim> dims, size_t operands);

} // namespace infini::gathering
