// Expressions as the library's own plans build them: the language of docs/fused-expressions.md, with its types, as IR.
// An Expr only records; assign() makes it one step. So a shared Expr is computed again by each step that uses it.
#pragma once

#include "infiniop/core/builder.h"

namespace infini {

class Expr {
public:
    // A buffer's elements, of any real dtype but U64 and F8, as they are when the step runs.
    Expr(const Buffer &buffer);
    Expr(RunScalar scalar);
    // Numbers reach a kernel as arguments, so that it serves every size.
    Expr(double number);
    template <std::integral Integer> Expr(Integer number) : Expr(integer(static_cast<int64_t>(number))) {}

    // What its operands broadcast to.
    const Dims &shape() const;

    struct Node;
    explicit Expr(Node node);
    const Node *operator->() const { return node_.get(); }

private:
    static Expr integer(int64_t number);

    std::shared_ptr<const Node> node_;
};

// 0 to count - 1, along the axis that has `trailing` axes of extent 1 after it. Each counts as a tensor of its step.
Expr iota(Builder &plan, int64_t count, int trailing = 0);
// Where a slice starts, and all its positions.
Expr startOf(const Slice &slice);
Expr positionsOf(const Slice &slice, int trailing = 0);

// Any formula by its name: apply("silu", {x}), "log1p", "floor", "fma", "swiglu". Its parameters, if any, come last.
Expr apply(std::string_view formula, std::vector<Expr> operands);
// Rounds to the dtype, and gives the value in the type that it is computed in. A view reinterprets bits instead.
Expr cast(const Expr &x, Dtype dtype);

Expr operator+(const Expr &a, const Expr &b);
Expr operator-(const Expr &a, const Expr &b);
Expr operator*(const Expr &a, const Expr &b);
Expr operator/(const Expr &a, const Expr &b); // Always of floats.
Expr operator-(const Expr &x);
// Rounds down, and the remainder has the sign of b.
Expr floorDivide(const Expr &a, const Expr &b);
Expr operator%(const Expr &a, const Expr &b);

// On 64-bit integers. A right shift keeps the sign.
Expr operator&(const Expr &a, const Expr &b);
Expr operator|(const Expr &a, const Expr &b);
Expr operator^(const Expr &a, const Expr &b);
Expr operator<<(const Expr &a, const Expr &b);
Expr operator>>(const Expr &a, const Expr &b);

// Truth values, which count as 1 or 0. Equality has names, since == compares two Buffers themselves.
Expr operator<(const Expr &a, const Expr &b);
Expr operator<=(const Expr &a, const Expr &b);
Expr operator>(const Expr &a, const Expr &b);
Expr operator>=(const Expr &a, const Expr &b);
Expr equal(const Expr &a, const Expr &b);
Expr notEqual(const Expr &a, const Expr &b);
Expr operator&&(const Expr &a, const Expr &b);
Expr operator||(const Expr &a, const Expr &b);
Expr operator!(const Expr &x);
Expr where(const Expr &condition, const Expr &yes, const Expr &no);

// NaN wins.
Expr minimum(const Expr &a, const Expr &b);
Expr maximum(const Expr &a, const Expr &b);
Expr clamp(const Expr &x, const Expr &least, const Expr &most);

// Over the last axis of the step, which they keep with an extent of 1. A step has one such axis for all its operands.
Expr rowSum(const Expr &x);
Expr rowMean(const Expr &x);
Expr rowMax(const Expr &x);

// In a namespace of their own, since these would hide the C library's. Say `using namespace math` in a function.
namespace math {
Expr abs(const Expr &x);
Expr sqrt(const Expr &x);
Expr rsqrt(const Expr &x);
Expr exp(const Expr &x);
Expr log(const Expr &x);
Expr sigmoid(const Expr &x);
} // namespace math

// Adds the step y = value, which broadcasts to y and is converted to its dtype. y may be among the operands, but only
// with its own layout. A step has at most 16 tensors.
void assign(const Buffer &y, const Expr &value);
void assign(std::span<const Buffer> outputs, std::span<const Expr> values);
inline void assign(std::initializer_list<Buffer> outputs, std::initializer_list<Expr> values) {
    assign(std::span(outputs.begin(), outputs.size()), std::span(values.begin(), values.size()));
}

// The value in a new temporary. It has a buffer or an iota among its operands.
Buffer evaluate(const Expr &value, Dtype dtype);
// The same, unless it already is a buffer of that dtype.
Buffer asBuffer(const Expr &value, Dtype dtype);

} // namespace infini
