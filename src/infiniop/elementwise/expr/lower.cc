#include "infiniop/elementwise/expr/lower.h"

#include <bit>
#include <map>

namespace infini::expr {
namespace {

// In the order of promotion.
enum class Category : uint8_t { kBool, kInteger, kFloat, kDouble };

// What a value is made of. Only floating-point tensors and casts have a precision of their own.
enum class Source : uint8_t { kNumbers, kIntegers, kFloats };

struct Type {
    Category category;
    Source source = Source::kNumbers;

    // A weak value takes the precision of the value that it meets.
    bool isWeak() const { return category == Category::kFloat && source != Source::kFloats; }
};

Category categoryOf(Dtype dtype) {
    if (kFloats.has(dtype)) return dtype == kF64 ? Category::kDouble : Category::kFloat;
    return dtype == INFINI_DTYPE_BOOL ? Category::kBool : Category::kInteger;
}

Type typeOfData(Dtype dtype) { return {categoryOf(dtype), kFloats.has(dtype) ? Source::kFloats : Source::kIntegers}; }

// Truth values are 1 or 0 in F32.
Dtype dtypeOf(Category category) {
    return category == Category::kInteger ? kI64 : (category == Category::kDouble ? kF64 : kF32);
}

class Lowering {
public:
    Lowering(const Tree &tree, const Operands &operands, int64_t width)
        : tree_(tree), operands_(operands), width_(width) {
        for (const Node &node : tree.nodes) types_.push_back(typeOf(node));
    }

    // Nodes refer only to earlier ones, so one sweep back finds what is needed and one sweep forward emits it.
    // Recursion could be thousands of levels deep.
    Problem run() {
        std::vector<std::map<Dtype, int>> &wanted = steps_;
        wanted.resize(tree_.nodes.size());
        for (int i = 0; i < operands_.outputs; ++i) wanted[tree_.outputs[i]][resultType(i)];
        for (size_t n = tree_.nodes.size(); n-- > 0;) {
            for (const auto &entry : wanted[n]) {
                for (size_t i = 0; i < tree_.nodes[n].inputs.size(); ++i)
                    wanted[tree_.nodes[n].inputs[i]][inputType(n, i, entry.first)];
            }
        }
        for (size_t n = 0; n < tree_.nodes.size(); ++n) {
            std::map<Dtype, int> computed; // By the type that the work is done in.
            for (auto &entry : wanted[n]) {
                const Dtype working = workingType(n, entry.first);
                if (!computed.contains(working)) computed[working] = emit(n, entry.first);
                entry.second = convert(computed[working], entry.first);
            }
        }
        for (int i = 0; i < operands_.outputs; ++i) {
            problem_.results.push_back(
                convert(steps_[tree_.outputs[i]].at(resultType(i)), operands_.tensors[i]->dtype));
            problem_.lastPass = std::max(problem_.lastPass, problem_.steps[problem_.results.back()].pass);
        }
        return std::move(problem_);
    }

private:
    static bool isWhere(const Node &node) { return node.kind == Node::kCall && node.formula->name == "where"; }

    // The type in which a value is handed to its output.
    Dtype resultType(int output) const {
        const int n = tree_.outputs[output];
        // A comparison goes there straight from the type that it is made in.
        if (tree_.nodes[n].kind == Node::kCompare) return alone(promoted(tree_.nodes[n]));
        return types_[n].isWeak() && kFloatsUpTo32.has(operands_.tensors[output]->dtype) ? kF32 : alone(n);
    }

    Type promoted(const Node &node) const {
        Type type{Category::kBool};
        for (size_t i = 0; i < node.inputs.size(); ++i) {
            const Type input = types_[node.inputs[i]];
            const bool isCondition = i == 0 && isWhere(node);
            if (!isCondition) type.category = std::max(type.category, input.category);
            type.source = std::max(type.source, isCondition ? std::min(input.source, Source::kIntegers) : input.source);
        }
        return type;
    }

    Type typeOf(const Node &node) const {
        const auto atLeast = [&](Category least) {
            return Type{std::max(promoted(node).category, least), promoted(node).source};
        };
        switch (node.kind) {
        case Node::kTensor: return typeOfData(operands_.tensors[node.integer]->dtype);
        case Node::kScalar: return {operands_.integerScalars[node.integer] ? Category::kInteger : Category::kFloat};
        case Node::kReal: return {Category::kFloat};
        case Node::kInteger: return {Category::kInteger};
        case Node::kCompare:
        case Node::kTruth: return typeOfData(INFINI_DTYPE_BOOL);
        case Node::kCast: return typeOfData(node.dtype);
        case Node::kSum: return atLeast(Category::kInteger);
        case Node::kMean: return atLeast(Category::kFloat);
        case Node::kMin:
        case Node::kMax: return promoted(node);
        case Node::kCall: break;
        }
        REQUIRE(node.formula->takesFloats || promoted(node).category <= Category::kInteger, kBadDtype,
                "{} takes only integers", node.formula->name);
        return isWhere(node) ? promoted(node)
                             : atLeast(node.formula->takesIntegers ? Category::kInteger : Category::kFloat);
    }

    // The type of a value that meets no other: a weak one then has all the precision there is.
    static Dtype alone(Type type) { return type.isWeak() ? kF64 : dtypeOf(type.category); }
    Dtype alone(int node) const { return alone(types_[node]); }

    // The type that a node's own work is done in, when its value is wanted as `wanted`.
    Dtype workingType(size_t n, Dtype wanted) const {
        const Node &node = tree_.nodes[n];
        if (node.kind == Node::kCompare) return alone(promoted(node));
        if (node.kind == Node::kTruth || node.kind == Node::kCast) return alone(node.inputs[0]);
        if (!types_[n].isWeak()) return dtypeOf(types_[n].category);
        // Work on numbers alone is rounded only at its end, as if the caller had done it.
        return types_[n].source == Source::kNumbers && !node.inputs.empty() ? kF64 : wanted;
    }

    Dtype inputType(size_t n, size_t input, Dtype wanted) const {
        const Node &node = tree_.nodes[n];
        return isWhere(node) && input == 0 ? alone(node.inputs[0]) : workingType(n, wanted);
    }

    int add(Step step) {
        for (const int input : step.inputs) {
            step.scope = std::max(step.scope, problem_.steps[input].scope);
            step.pass = std::max(step.pass, problem_.steps[input].pass);
        }
        if (step.kind == Step::kReduce) {
            step.scope = Scope::kRow;
            ++step.pass;
        }
        problem_.steps.push_back(std::move(step));
        return static_cast<int>(problem_.steps.size()) - 1;
    }

    int convert(int step, Dtype to) {
        return problem_.steps[step].dtype == to ? step : add({Step::kConvert, to, {step}});
    }

    int apply(std::string_view formula, std::vector<int> inputs, int64_t firstParameter = 0) {
        const Dtype dtype = problem_.steps[inputs[0]].dtype;
        return add({.kind = Step::kApply,
                    .dtype = dtype,
                    .inputs = std::move(inputs),
                    .index = static_cast<int>(firstParameter),
                    .formula = elementwise::findFormula(formula)});
    }

    int constant(Dtype dtype, double real, int64_t integer = 0, Step::Kind kind = Step::kConstant) {
        const uint64_t bits = dtype == kI64 ? static_cast<uint64_t>(integer)
                                            : (dtype == kF64 ? std::bit_cast<uint64_t>(real)
                                                             : std::bit_cast<uint32_t>(static_cast<float>(real)));
        return add({.kind = kind, .dtype = dtype, .bits = bits});
    }

    int truth(int step) { return apply("not_equal", {step, constant(problem_.steps[step].dtype, 0)}); }

    int combine(std::string_view formula, int step) {
        return add({.kind = Step::kReduce,
                    .dtype = problem_.steps[step].dtype,
                    .inputs = {step},
                    .formula = elementwise::findFormula(formula)});
    }

    // A value whose last extent is 1 is its own sum, mean, maximum and minimum.
    int reduce(const Node &node, int step) {
        if (problem_.steps[step].scope != Scope::kElement) return step;
        const Dtype dtype = problem_.steps[step].dtype;
        if (node.kind == Node::kSum) return combine("add", step);
        if (node.kind == Node::kMean) {
            return apply("divide",
                         {combine("add", step), constant(dtype, static_cast<double>(width_), width_, Step::kWidth)});
        }
        REQUIRE(width_ > 0, kBadShape, "the last axis is empty, so it has no {}",
                node.kind == Node::kMax ? "maximum" : "minimum");
        if (node.kind == Node::kMax) return combine("maximum", step);
        // Either reverses the order exactly; negation would leave the least integer where it is.
        const std::string_view reverse = dtype == kI64 ? "bitwise_not" : "negate";
        return apply(reverse, {combine("maximum", apply(reverse, {step}))});
    }

    int load(int index) {
        const Tensor &tensor = *operands_.tensors[index];
        const Scope scope = tensor.rank() > 0 && tensor.shape.back() != 1 ? Scope::kElement : Scope::kRow;
        return add({.kind = Step::kLoad,
                    .dtype = tensor.dtype,
                    .index = index,
                    .scope = scope,
                    .isIota = operands_.iotas[index]});
    }

    int emit(size_t n, Dtype wanted) {
        const Node &node = tree_.nodes[n];
        const Dtype working = workingType(n, wanted);
        std::vector<int> inputs;
        for (size_t i = 0; i < node.inputs.size(); ++i)
            inputs.push_back(steps_[node.inputs[i]].at(inputType(n, i, wanted)));
        switch (node.kind) {
        case Node::kTensor: return convert(load(static_cast<int>(node.integer)), working);
        case Node::kScalar:
            return add({.kind = Step::kScalar, .dtype = working, .index = static_cast<int>(node.integer)});
        case Node::kInteger:
        case Node::kReal: return constant(working, node.real, node.integer);
        case Node::kTruth: return truth(inputs[0]);
        case Node::kCast: return convert(convert(inputs[0], node.dtype), dtypeOf(types_[n].category));
        case Node::kSum:
        case Node::kMean:
        case Node::kMin:
        case Node::kMax: return reduce(node, inputs[0]);
        case Node::kCompare:
        case Node::kCall: break;
        }
        // Converting a condition could round it to 0.
        if (isWhere(node) && problem_.steps[inputs[0]].dtype != working) inputs[0] = convert(truth(inputs[0]), working);
        return apply(node.formula->name, std::move(inputs), node.integer);
    }

    const Tree &tree_;
    const Operands &operands_;
    int64_t width_;
    std::vector<Type> types_;
    std::vector<std::map<Dtype, int>> steps_; // For each node, the step that has its value in each wanted type.
    Problem problem_;
};

} // namespace

Problem lower(const Tree &tree, const Operands &operands, int64_t width) {
    return Lowering(tree, operands, width).run();
}

} // namespace infini::expr
