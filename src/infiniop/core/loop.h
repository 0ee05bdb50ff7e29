// The index space that several operands are walked through together, reduced to as few dimensions as possible.
#pragma once

#include "infiniop/core/tensor.h"

#include <algorithm>
#include <array>

namespace infini {

inline constexpr int kMaxOperands = 16;

// One stride or offset for each operand, in elements.
using Offsets = std::array<int64_t, kMaxOperands>;

class Loop {
public:
    struct Dim {
        int64_t extent = 1;
        Offsets strides{};
    };

    Loop() = default;
    // `strides` has one entry for each operand; an empty entry stands for zeros. The shape is not empty.
    // Dimensions are ordered by the first operand's strides, and merged wherever every operand allows it.
    Loop(DimsView shape, std::span<const DimsView> strides);
    Loop(DimsView shape, std::initializer_list<DimsView> strides)
        : Loop(shape, std::span(strides.begin(), strides.size())) {}

    int operands() const { return operands_; }
    int rank() const { return static_cast<int>(dims_.size()); }
    int64_t count() const { return count_; }
    // Innermost first. No extent is 1.
    const std::vector<Dim> &dims() const { return dims_; }

    // Removes a dimension and returns it. One beyond the rank has extent 1 and strides of 1, so it counts as dense.
    Dim take(int dim);

    // The offsets of the point that comes `index`-th when the innermost dimension runs fastest.
    Offsets offsetsAt(int64_t index) const;

private:
    std::vector<Dim> dims_;
    int operands_ = 0;
    int64_t count_ = 1;
};

// Walks a loop's points in order, dividing only where the innermost dimension wraps around.
class Cursor {
public:
    Cursor(const Loop &loop, int64_t index) : loop_(loop), index_(index) { seek(); }

    int64_t operator[](int operand) const { return base_[operand] + step_ * (*strides_)[operand]; }

    void next() {
        ++index_;
        if (++step_ == steps_) seek();
    }

private:
    void seek() {
        static constexpr Loop::Dim kPoint;
        const Loop::Dim &inner = loop_.rank() > 0 ? loop_.dims().front() : kPoint;
        if (index_ > 0) base_ = loop_.offsetsAt(index_);
        strides_ = &inner.strides;
        steps_ = index_ > 0 ? inner.extent - index_ % inner.extent : inner.extent;
        step_ = 0;
    }

    const Loop &loop_;
    int64_t index_;
    Offsets base_{};
    const Offsets *strides_ = nullptr;
    int64_t step_ = 0;
    int64_t steps_ = 0;
};

// Calls visit(row, column, count) for each row's share of the next `left` elements, in rows of `width`.
template <class Visit>
void forEachRunFrom(Cursor row, int64_t width, int64_t column, int64_t left, const Visit &visit) {
    for (;; column = 0) {
        const int64_t count = std::min(width - column, left);
        visit(row, column, count);
        left -= count;
        if (left == 0) return;
        row.next();
    }
}

// The same for the elements [begin, end) of `rows`, which are numbered consecutively.
template <class Visit>
void forEachRun(const Loop &rows, int64_t width, int64_t begin, int64_t end, const Visit &visit) {
    forEachRunFrom(Cursor(rows, begin < width ? 0 : begin / width), width, begin < width ? begin : begin % width,
                   end - begin, visit);
}

} // namespace infini
