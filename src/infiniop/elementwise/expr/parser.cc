// program    = statement { (";" | newline) statement }
// statement  = [ name "=" either ]
// either     = both { "||" both }              both    = comparison { "&&" comparison }
// comparison = sum [ ("<" | "<=" | ">" | ">=" | "==" | "!=") sum ]
// sum        = product { ("+" | "-") product } product = unary { ("*" | "/") unary }
// unary      = ("-" | "+" | "!") unary | number | name | name "(" either { "," either } ")" | "(" either ")"
// A comment runs from "#" to the end of its line.
#include "infiniop/elementwise/expr/parser.h"

#include <charconv>
#include <limits>
#include <map>
#include <set>

// NOLINTBEGIN(misc-no-recursion): the nesting is limited
namespace infini::expr {
namespace {

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool isNameCharacter(char c) { return isDigit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

class Parser {
public:
    Parser(std::string_view text, const Operands &operands) : text_(text), operands_(operands) {
        if (text_.starts_with("\xEF\xBB\xBF")) text_.remove_prefix(3);
        for (size_t i = 0; i < operands.tensorNames.size(); ++i) {
            declare(operands.tensorNames[i], static_cast<int>(i) < operands.outputs
                                                 ? kUnassigned
                                                 : add({.kind = Node::kTensor, .integer = static_cast<int64_t>(i)}));
        }
        for (size_t i = 0; i < operands.scalarNames.size(); ++i)
            declare(operands.scalarNames[i], add({.kind = Node::kScalar, .integer = static_cast<int64_t>(i)}));
        values_.emplace("inf", add({.kind = Node::kReal, .real = std::numeric_limits<double>::infinity()}));
    }

    Tree run(bool readsOutputs) {
        for (int i = 0; i < operands_.outputs && readsOutputs; ++i)
            values_.at(operands_.tensorNames[i]) = add({.kind = Node::kTensor, .integer = i});
        for (skipBlanks(); at_ < text_.size(); skipBlanks()) {
            if (!accept(";") && !accept("\n")) statement();
        }
        for (int i = 0; i < operands_.outputs; ++i) {
            tree_.outputs.push_back(values_.at(operands_.tensorNames[i]));
            REQUIRE(assigned_.contains(operands_.tensorNames[i]), kBadParam, "the text never assigns the output {}",
                    operands_.tensorNames[i]);
        }
        return std::move(tree_);
    }

private:
    static constexpr int kUnassigned = -1;
    static constexpr int kMaxDepth = 64;

    void declare(std::string_view name, int node) {
        REQUIRE(!name.empty() && !isDigit(name[0]) && std::ranges::all_of(name, isNameCharacter), kBadParam,
                "\"{}\" is not a name: use letters, digits and _", name);
        REQUIRE(values_.emplace(name, node).second, kBadParam, "two operands are named {}", name);
    }

    [[noreturn]] void refuse(size_t position, const std::string &reason) const {
        const std::string_view before = text_.substr(0, position);
        fail(kBadParam, "line {}, column {}: {}", std::ranges::count(before, '\n') + 1, position - before.rfind('\n'),
             reason);
    }

    [[noreturn]] void expected(std::string_view what) const {
        const char c = at_ < text_.size() ? text_[at_] : '\n';
        const std::string found =
            c == '\n' ? "the end of the line"
                      : (c > ' ' && c < 0x7F ? fmt::format("'{}'", c) : "a character that is not printable ASCII");
        refuse(at_, fmt::format("expected {}, found {}", what, found));
    }

    // And comments. Inside parentheses a line may be continued.
    void skipBlanks() {
        while (true) {
            at_ = std::min(text_.find_first_not_of(parentheses_ > 0 ? " \t\r\n" : " \t\r", at_), text_.size());
            if (!text_.substr(at_).starts_with('#')) return;
            at_ = text_.find('\n', at_);
        }
    }

    bool accept(std::string_view token) {
        skipBlanks();
        const bool found = text_.substr(at_).starts_with(token);
        at_ += found ? token.size() : 0;
        return found;
    }

    std::string_view name(std::string_view expectation) {
        const size_t start = at_;
        while (at_ < text_.size() && isNameCharacter(text_[at_]) && !isDigit(text_[start])) ++at_;
        if (at_ == start) expected(expectation);
        return text_.substr(start, at_ - start);
    }

    int add(Node node) {
        tree_.nodes.push_back(std::move(node));
        return static_cast<int>(tree_.nodes.size()) - 1;
    }
    int call(std::string_view formula, std::vector<int> inputs, Node::Kind kind = Node::kCall) {
        return add({.kind = kind, .inputs = std::move(inputs), .formula = elementwise::findFormula(formula)});
    }
    int compare(std::string_view formula, int a, int b) { return call(formula, {a, b}, Node::kCompare); }
    int truth(int node) { return add({.kind = Node::kTruth, .inputs = {node}}); }

    void statement() {
        const size_t start = at_;
        const std::string_view target = name("a name to assign");
        const auto isTarget = [&](const std::string &other) { return other == target; };
        if (std::any_of(operands_.tensorNames.begin() + operands_.outputs, operands_.tensorNames.end(), isTarget) ||
            std::ranges::any_of(operands_.scalarNames, isTarget)) {
            refuse(start, fmt::format("{} is an input, and cannot be assigned", target));
        }
        if (!accept("=")) expected("'='");
        const int value = either();
        values_[target] = value;
        assigned_.insert(target);
        if (!accept(";") && !accept("\n") && at_ < text_.size()) expected("an operator or ';'");
    }

    int either() {
        int node = both();
        while (accept("||")) node = call("maximum", {truth(node), truth(both())}, Node::kCompare);
        return node;
    }

    int both() {
        int node = comparison();
        while (accept("&&")) node = call("minimum", {truth(node), truth(comparison())}, Node::kCompare);
        return node;
    }

    int comparison() {
        const int left = sum();
        if (accept("<=")) return compare("less_equal", left, sum());
        if (accept(">=")) return compare("less_equal", sum(), left);
        if (accept("==")) return compare("equal", left, sum());
        if (accept("!=")) return compare("not_equal", left, sum());
        if (accept("<")) return compare("less", left, sum());
        return accept(">") ? compare("less", sum(), left) : left;
    }

    int sum() {
        int node = product();
        for (bool plus = false; (plus = accept("+")) || accept("-");)
            node = call(plus ? "add" : "sub", {node, product()});
        return node;
    }

    int product() {
        int node = unary();
        for (bool times = false; (times = accept("*")) || accept("/");)
            node = call(times ? "mul" : "divide", {node, unary()});
        return node;
    }

    template <class Parse> auto nested(const Parse &parse) {
        if (++depth_ > kMaxDepth)
            refuse(at_ - 1, fmt::format("the expression is nested more than {} levels deep", kMaxDepth));
        auto result = parse();
        --depth_;
        return result;
    }

    // After the opening parenthesis.
    std::vector<int> parenthesised(bool isList) {
        return nested([&] {
            ++parentheses_;
            std::vector<int> items{either()};
            while (isList && accept(",")) items.push_back(either());
            if (!accept(")")) expected("')'");
            --parentheses_;
            return items;
        });
    }

    int unary() {
        const auto operand = [&] { return nested([&] { return unary(); }); };
        if (accept("-")) return call("negate", {operand()});
        if (accept("+")) return operand();
        if (accept("!")) return compare("equal", operand(), add({.kind = Node::kInteger}));
        if (accept("(")) return parenthesised(false)[0];
        if (at_ < text_.size() && (isDigit(text_[at_]) || text_[at_] == '.')) return number();

        const size_t start = at_;
        const std::string_view word = name("a value");
        if (accept("(")) return function(word, start, parenthesised(true));
        const auto value = values_.find(word);
        if (value == values_.end() || value->second == kUnassigned)
            refuse(start, fmt::format("{} is not an input, and has not been assigned", word));
        return value->second;
    }

    int number() {
        const char *first = text_.data() + at_;
        const char *last = text_.data() + text_.size();
        Node node{.kind = Node::kInteger};
        const std::from_chars_result real = std::from_chars(first, last, node.real);
        const std::from_chars_result whole = std::from_chars(first, last, node.integer);
        if (real.ec == std::errc::invalid_argument) expected("a value");
        if (whole.ptr != real.ptr) node.kind = Node::kReal;
        if ((node.kind == Node::kReal ? real.ec : whole.ec) != std::errc{}) refuse(at_, "this number is out of range");
        at_ += real.ptr - first;
        return add(node);
    }

    int function(std::string_view word, size_t start, std::vector<int> inputs) {
        static constexpr std::pair<std::string_view, Node::Kind> kUnary[] = {{"sum", Node::kSum},
                                                                             {"mean", Node::kMean},
                                                                             {"max", Node::kMax},
                                                                             {"min", Node::kMin},
                                                                             {"bool", Node::kTruth}};
        static constexpr std::pair<std::string_view, Dtype> kCasts[] = {{"f16", kF16}, {"bf16", kBF16}, {"f32", kF32},
                                                                        {"f64", kF64}, {"i32", kI32},   {"i64", kI64}};
        Node node{.kind = Node::kCall, .inputs = std::move(inputs)};
        for (const auto &[known, kind] : kUnary) node.kind = word == known ? kind : node.kind;
        for (const auto &[known, dtype] : kCasts) node.dtype = word == known ? dtype : node.dtype;
        if (node.dtype != INFINI_DTYPE_INVALID) node.kind = Node::kCast;
        if (node.kind == Node::kCall) {
            node.formula = elementwise::findFormula(word);
            if (node.formula == nullptr || node.formula->parameters > 0)
                refuse(start, fmt::format("there is no function {}", word));
        }
        const size_t needed = node.formula != nullptr ? node.formula->inputs : 1;
        if (node.inputs.size() != needed) {
            const std::string advice =
                word == "max" || word == "min" ? fmt::format("; for two there is {}imum", word) : "";
            refuse(start, fmt::format("{} takes {} argument{}, not {}{}", word, needed, needed > 1 ? "s" : "",
                                      node.inputs.size(), advice));
        }
        return add(std::move(node));
    }

    std::string_view text_;
    const Operands &operands_;
    size_t at_ = 0;
    int depth_ = 0;
    int parentheses_ = 0;
    std::map<std::string_view, int> values_;
    std::set<std::string_view> assigned_;
    Tree tree_;
};

} // namespace

Tree parse(std::string_view text, const Operands &operands) { return Parser(text, operands).run(false); }
Tree parseUpdate(std::string_view text, const Operands &operands) { return Parser(text, operands).run(true); }

} // namespace infini::expr
// NOLINTEND(misc-no-recursion)
