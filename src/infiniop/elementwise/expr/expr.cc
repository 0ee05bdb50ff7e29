#include "infiniop/elementwise/expr/expr.h"

#include "infiniop/elementwise/expr/parser.h"

#include <bit>
#include <cmath>
#include <map>
#include <utility>

namespace infini {

struct Expr::Node {
    expr::Node node; // Without its inputs. A number is a literal until its step is planned.
    std::vector<Expr> inputs = {};
    Buffer buffer = {}; // Of a tensor or an iota; but `plan` is set wherever an operand has one.
    bool isIota = false;
    RunScalar scalar = {};
    Dims shape = {};
};

namespace {

using Kind = expr::Node::Kind;

Expr combine(expr::Node node, std::vector<Expr> inputs) {
    Expr::Node combined{std::move(node)};
    for (const Expr &input : inputs) {
        const std::optional<Dims> shape = broadcastShapes(combined.shape, input.shape());
        if (!shape) fail(kInternal, "{} does not broadcast with {}", input.shape(), combined.shape);
        combined.shape = *shape;
        if (input->buffer.plan != nullptr) combined.buffer.plan = input->buffer.plan;
    }
    if (combined.node.reduces() && !combined.shape.empty()) combined.shape.back() = 1;
    combined.inputs = std::move(inputs);
    return Expr(std::move(combined));
}

Expr call(Kind kind, std::string_view name, std::vector<Expr> operands) {
    const elementwise::FormulaInfo *formula = elementwise::findFormula(name);
    REQUIRE(formula != nullptr && std::ssize(operands) == formula->inputs + formula->parameters, kInternal,
            "there is no formula {} of {} operands", name, operands.size());
    return combine({.kind = kind, .formula = formula}, std::move(operands));
}

Expr truth(const Expr &x) { return cast(x, INFINI_DTYPE_BOOL); }

// Whether a number belongs to a formula rather than to a problem.
bool isPlain(double number) { return number == 0 || std::abs(number) == 1 || std::isinf(number); }

// Numbers the nodes, tensors and scalars of one step.
class Flattening {
public:
    Flattening(std::span<const Buffer> outputs, std::span<const Expr> values)
        : buffers_(outputs.begin(), outputs.end()) {
        operands_.outputs = static_cast<int>(outputs.size());
        for (const Expr &value : values) tree_.outputs.push_back(visit(value));
        // Numbers take the places that are left, and any beyond those stay in the kernel's text.
        for (expr::Node &node : tree_.nodes) {
            const bool isInteger = node.kind == Kind::kInteger;
            if ((!isInteger && node.kind != Kind::kReal) || isPlain(node.real) || scalars_.size() == expr::kMaxScalars)
                continue;
            node = {.kind = Kind::kScalar, .integer = scalarOf(constantOf(node))};
        }
    }

    void addTo(Builder &plan) {
        REQUIRE(buffers_.size() <= expr::kMaxTensors, kBadShape, "a step would have {} tensors", buffers_.size());
        std::vector<Location> locations;
        for (const Buffer &buffer : buffers_) {
            operands_.tensors.push_back(&buffer);
            locations.push_back(buffer.location);
        }
        operands_.tensorNames.resize(buffers_.size(), "an operand");
        plan.addStep(expr::plan(plan.device, tree_, operands_, expr::commonShape(operands_)), locations,
                     [locations, scalars = scalars_](const Frame &frame) {
                         expr::Args args{};
                         for (size_t i = 0; i < locations.size(); ++i) args.data[i] = frame[locations[i]];
                         for (size_t i = 0; i < scalars.size(); ++i) {
                             args.scalars[i] = scalars[i].real ? scalars[i].real(frame)
                                                               : std::bit_cast<double>(scalars[i].integer(frame));
                         }
                         return args;
                     });
    }

private:
    static RunScalar constantOf(const expr::Node &number) {
        if (number.kind == Kind::kInteger)
            return {.integer = [value = number.integer](const Frame &) { return value; }};
        return {.real = [value = number.real](const Frame &) { return value; }};
    }

    int scalarOf(RunScalar scalar) {
        REQUIRE(scalars_.size() < expr::kMaxScalars, kInternal, "a step has too many scalars");
        operands_.integerScalars[scalars_.size()] = !scalar.real;
        scalars_.push_back(std::move(scalar));
        return static_cast<int>(scalars_.size()) - 1;
    }

    int tensorOf(const Expr::Node &leaf) {
        const auto found = std::find(buffers_.begin() + operands_.outputs, buffers_.end(), leaf.buffer);
        const auto index = static_cast<int>(found - buffers_.begin());
        if (found == buffers_.end()) buffers_.push_back(leaf.buffer);
        if (leaf.isIota && index < std::ssize(operands_.iotas)) operands_.iotas.set(index);
        return index;
    }

    int visit(const Expr &value) { // NOLINT(misc-no-recursion): as deep as the code that wrote it
        if (const auto known = numbers_.find(value.operator->()); known != numbers_.end()) return known->second;
        expr::Node node = value->node;
        const size_t inputs = value->inputs.size() - (node.formula != nullptr ? node.formula->parameters : 0);
        for (size_t i = 0; i < inputs; ++i) node.inputs.push_back(visit(value->inputs[i]));
        if (inputs < value->inputs.size()) node.integer = std::ssize(scalars_);
        for (size_t i = inputs; i < value->inputs.size(); ++i) {
            const Expr &parameter = value->inputs[i];
            scalarOf(parameter->scalar.real ? parameter->scalar
                                            : constantOf({.kind = Kind::kReal, .real = parameter->node.real}));
        }
        if (node.kind == Kind::kTensor) node.integer = tensorOf(*value.operator->());
        if (node.kind == Kind::kScalar) node.integer = scalarOf(value->scalar);
        tree_.nodes.push_back(std::move(node));
        return numbers_[value.operator->()] = static_cast<int>(tree_.nodes.size()) - 1;
    }

    expr::Tree tree_;
    expr::Operands operands_;
    std::vector<Buffer> buffers_;
    std::vector<RunScalar> scalars_;
    std::map<const Expr::Node *, int> numbers_;
};

bool isBufferOf(const Expr &value, Dtype dtype) {
    return value->node.kind == Kind::kTensor && !value->isIota && value->buffer.dtype == dtype;
}

} // namespace

Expr::Expr(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}
Expr::Expr(const Buffer &buffer) : Expr(Node{.node = {Kind::kTensor}, .buffer = buffer, .shape = buffer.shape}) {}
Expr::Expr(RunScalar scalar) : Expr(Node{.node = {Kind::kScalar}, .scalar = std::move(scalar)}) {}
Expr::Expr(double number) : Expr(Node{{.kind = Kind::kReal, .real = number}}) {}

Expr Expr::integer(int64_t number) {
    return Expr(Node{{.kind = Kind::kInteger, .integer = number, .real = static_cast<double>(number)}});
}

const Dims &Expr::shape() const { return node_->shape; }

Expr expr::substitute(const Tree &tree, std::span<const Expr> tensors) {
    std::vector<Expr> values;
    for (Node node : tree.nodes) {
        std::vector<Expr> inputs;
        for (const int input : std::exchange(node.inputs, {})) inputs.push_back(values[input]);
        values.push_back(node.kind == Kind::kTensor ? tensors[node.integer] : combine(node, std::move(inputs)));
    }
    return values[tree.outputs.front()];
}

Expr iota(Builder &plan, int64_t count, int trailing) {
    Dims shape(1 + trailing, 1);
    shape[0] = count;
    return Expr(
        {.node = {Kind::kTensor}, .buffer = {Tensor::dense(kI64, shape), &plan}, .isIota = true, .shape = shape});
}

Expr startOf(const Slice &slice) {
    return RunScalar{
        .integer = [slice](const Frame &frame) { return slice.first + slice.step * frame.turns[slice.depth]; }};
}

Expr positionsOf(const Slice &slice, int trailing) { return startOf(slice) + iota(*slice.plan, slice.size, trailing); }

Expr apply(std::string_view formula, std::vector<Expr> operands) {
    return call(Kind::kCall, formula, std::move(operands));
}

Expr cast(const Expr &x, Dtype dtype) {
    return combine({.kind = dtype == INFINI_DTYPE_BOOL ? Kind::kTruth : Kind::kCast, .dtype = dtype}, {x});
}

Expr operator+(const Expr &a, const Expr &b) { return apply("add", {a, b}); }
Expr operator-(const Expr &a, const Expr &b) { return apply("sub", {a, b}); }
Expr operator*(const Expr &a, const Expr &b) { return apply("mul", {a, b}); }
Expr operator/(const Expr &a, const Expr &b) { return apply("divide", {a, b}); }
Expr operator-(const Expr &x) { return apply("negate", {x}); }
Expr floorDivide(const Expr &a, const Expr &b) { return apply("floor_divide", {a, b}); }
Expr operator%(const Expr &a, const Expr &b) { return a - floorDivide(a, b) * b; }

Expr operator&(const Expr &a, const Expr &b) { return apply("bitwise_and", {a, b}); }
Expr operator|(const Expr &a, const Expr &b) { return apply("bitwise_or", {a, b}); }
Expr operator^(const Expr &a, const Expr &b) { return apply("bitwise_xor", {a, b}); }
Expr operator<<(const Expr &a, const Expr &b) { return apply("bitwise_left_shift", {a, b}); }
Expr operator>>(const Expr &a, const Expr &b) { return apply("bitwise_right_shift", {a, b}); }

Expr operator<(const Expr &a, const Expr &b) { return call(Kind::kCompare, "less", {a, b}); }
Expr operator<=(const Expr &a, const Expr &b) { return call(Kind::kCompare, "less_equal", {a, b}); }
Expr operator>(const Expr &a, const Expr &b) { return b < a; }
Expr operator>=(const Expr &a, const Expr &b) { return b <= a; }
Expr equal(const Expr &a, const Expr &b) { return call(Kind::kCompare, "equal", {a, b}); }
Expr notEqual(const Expr &a, const Expr &b) { return call(Kind::kCompare, "not_equal", {a, b}); }
Expr operator&&(const Expr &a, const Expr &b) { return call(Kind::kCompare, "minimum", {truth(a), truth(b)}); }
Expr operator||(const Expr &a, const Expr &b) { return call(Kind::kCompare, "maximum", {truth(a), truth(b)}); }
Expr operator!(const Expr &x) { return equal(x, 0); }
Expr where(const Expr &condition, const Expr &yes, const Expr &no) { return apply("where", {condition, yes, no}); }

Expr minimum(const Expr &a, const Expr &b) { return apply("minimum", {a, b}); }
Expr maximum(const Expr &a, const Expr &b) { return apply("maximum", {a, b}); }
Expr clamp(const Expr &x, const Expr &least, const Expr &most) { return minimum(maximum(x, least), most); }

Expr rowSum(const Expr &x) { return combine({Kind::kSum}, {x}); }
Expr rowMean(const Expr &x) { return combine({Kind::kMean}, {x}); }
Expr rowMax(const Expr &x) { return combine({Kind::kMax}, {x}); }

Expr math::abs(const Expr &x) { return apply("abs", {x}); }
Expr math::sqrt(const Expr &x) { return apply("sqrt", {x}); }
Expr math::rsqrt(const Expr &x) { return apply("rsqrt", {x}); }
Expr math::exp(const Expr &x) { return apply("exp", {x}); }
Expr math::log(const Expr &x) { return apply("log", {x}); }
Expr math::sigmoid(const Expr &x) { return apply("sigmoid", {x}); }

void assign(const Buffer &y, const Expr &value) {
    if (isBufferOf(value, y.dtype)) return y.plan->copy(y, value->buffer);
    if (value->node.kind == Kind::kInteger && value->node.integer == 0) return y.plan->fill(y);
    assign({y}, {value});
}

void assign(std::span<const Buffer> outputs, std::span<const Expr> values) {
    if (!std::ranges::all_of(outputs, &Tensor::empty)) Flattening(outputs, values).addTo(*outputs.front().plan);
}

Buffer evaluate(const Expr &value, Dtype dtype) {
    REQUIRE(value->buffer.plan != nullptr, kInternal, "a value of numbers alone belongs to no plan");
    Buffer result = value->buffer.plan->temporary(dtype, value.shape());
    assign(result, value);
    return result;
}

Buffer asBuffer(const Expr &value, Dtype dtype) {
    return isBufferOf(value, dtype) ? value->buffer : evaluate(value, dtype);
}

} // namespace infini
