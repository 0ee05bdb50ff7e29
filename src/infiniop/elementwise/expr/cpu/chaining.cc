#include "infiniop/elementwise/expr/cpu/program.h"

#include <map>
#include <numeric>
#include <utility>

namespace infini::expr {
namespace {

class Chainer {
public:
    Chainer(Program &program, const std::vector<int> &steps, bool isLastPass, const std::vector<int> &reductions)
        : program_(program), steps_(program.instructions), uses_(steps_.size()), memoryOf_(steps_.size()) {
        for (const std::vector<int> *users : {&steps, &reductions}) {
            for (const int user : *users) {
                for (const int input : steps_[user].inputs) uses_[input] += steps_[user].sharedByRows ? 0 : 1;
            }
        }
        for (const int result : program.problem.results) uses_[result] += isLastPass ? 1 : 0;

        findWidenedOperands(steps);

        // These need no other step's tile, so they can come first and leave the chains unbroken.
        for (const int step : steps) {
            if (isSource(step)) actions.push_back({step});
        }
        for (const int step : steps) {
            if (isSource(step) || memoryOf_[step] != step || extend(step)) continue;
            endChain();
            actions.push_back({step});
        }
        if (isLastPass) writeOutput();
        endChain();
    }

    std::vector<Action> actions;

private:
    bool isUniform(int step) const { return steps_[step].scope != Scope::kElement; }

    bool isSource(int step) const { return steps_[step].kind == Step::kLoad || steps_[step].sharedByRows; }

    std::optional<Link::Operation> operationOf(int step) const {
        static const std::map<std::string_view, Link::Operation> kOperations{
            {"add", Link::kAdd},         {"sub", Link::kSubtract},    {"mul", Link::kMultiply},
            {"minimum", Link::kMinimum}, {"maximum", Link::kMaximum}, {"sigmoid", Link::kSigmoid},
            {"silu", Link::kSilu}};
        const Instruction &in = steps_[step];
        if (in.kind != Step::kApply || in.dtype != kF32 || !kOperations.contains(in.formula->name)) return {};
        const Link::Operation operation = kOperations.at(in.formula->name);
        // A uniform value has no tile to load.
        return mayReverse(operation) || !isUniform(in.inputs[0]) ? std::optional(operation) : std::nullopt;
    }

    // Between zeros, a minimum or a maximum gives the first.
    static bool mayReverse(Link::Operation operation) { return operation <= Link::kMultiply; }

    // A link widens its operand, so halves that only links use need no step for that.
    void findWidenedOperands(const std::vector<int> &steps) {
        std::iota(memoryOf_.begin(), memoryOf_.end(), 0);
        std::vector<int> otherUses = uses_;
        for (const int user : steps) {
            if (isSource(user) || !operationOf(user)) continue;
            for (const int input : steps_[user].inputs) --otherUses[input];
        }
        for (const int step : steps) {
            const Instruction &in = steps_[step];
            if (in.kind == Step::kConvert && in.dtype == kF32 && !isSource(step) && otherUses[step] == 0 &&
                isSource(in.inputs[0]) && kFloatsUpTo32.has(steps_[in.inputs[0]].dtype))
                memoryOf_[step] = in.inputs[0];
        }
    }

    Link linkWith(Link::Operation operation, int operand) const {
        return {operation, memoryOf_[operand], steps_[memoryOf_[operand]].dtype, isUniform(operand)};
    }

    // Makes way for another running value.
    void release() {
        if (running_ >= 0 && uses_[running_] > 0) chain_.push_back({Link::kStore, running_, steps_[running_].dtype});
        running_ = -1;
    }

    // Makes an input the running value, for a step that uses it that many times.
    void take(int input, int times) {
        const bool isRunning = running_ == input && steps_[input].dtype == kF32;
        uses_[input] -= times;
        if (!isRunning) uses_[input] += running_ == input ? 1 : 0; // A half is rounded on its way through memory.
        release();
        if (!isRunning) chain_.push_back(linkWith(Link::kLoad, input));
    }

    void apply(Link::Operation operation, int first, int second) {
        if (mayReverse(operation) && first != running_ && (second == running_ || isUniform(first))) {
            std::swap(first, second);
            if (operation == Link::kSubtract) operation = Link::kSubtractFrom;
        }
        if (first == second && operation == Link::kMultiply) operation = Link::kSquare;
        take(first, operation == Link::kSquare ? 2 : 1);
        chain_.push_back(linkWith(operation, second));
    }

    bool extend(int step) {
        const Instruction &in = steps_[step];
        if (in.kind == Step::kConvert) {
            if (!kFloatsUpTo32.has(in.dtype) || !kFloatsUpTo32.has(steps_[in.inputs[0]].dtype)) return false;
            take(in.inputs[0], 1);
        } else {
            const std::optional<Link::Operation> operation = operationOf(step);
            if (!operation) return false;
            apply(*operation, in.inputs.front(), in.inputs.back());
        }
        running_ = step;
        program_.instructions[step].convertsInStore = false;
        return true;
    }

    // With a single output, the last chain can write it: no other is left to need an input that it may overwrite.
    void writeOutput() {
        const Problem &problem = program_.problem;
        const auto output = static_cast<int>(std::ranges::find(problem.perRow, false) - problem.perRow.begin());
        if (std::ranges::count(problem.perRow, false) != 1 || problem.results[output] != running_ ||
            problem.row.strides[output] != 1)
            return;
        for (int step = 0; step < std::ssize(steps_) && program_.stream; ++step) {
            if (steps_[step].readsInPlace && kFloatsUpTo32.has(steps_[step].dtype) && isLoaded(step))
                chain_.push_back(prefetchOf(step));
        }
        chain_.push_back(
            {.operation = Link::kStore, .step = running_, .dtype = steps_[running_].dtype, .isOutput = true});
        program_.chainedOutput = output;
        running_ = -1;
    }

    bool isLoaded(int step) const { return std::ranges::count(actions, step, &Action::step) > 0; }

    // Of what a later tile or, with reductions, a later row will need. So reads and writes of memory overlap.
    Link prefetchOf(int step) const {
        constexpr int64_t kLongestRow = 65536;
        constexpr int64_t kAhead = 2 * kTileSize;
        const Problem &problem = program_.problem;
        const int64_t width = std::max<int64_t>(problem.row.extent, 1);
        const bool byRows = problem.rows.rank() > 0 && width <= (problem.lastPass > 0 ? kLongestRow : kAhead);
        const int64_t distance =
            byRows ? problem.rows.dims()[0].strides[steps_[step].index] * ceilDiv(kAhead, width) : kAhead;
        return {.operation = Link::kPrefetch,
                .step = step,
                .dtype = steps_[step].dtype,
                .distance = distance * steps_[step].elementBytes};
    }

    void endChain() {
        release();
        if (!chain_.empty()) actions.push_back({.chain = std::exchange(chain_, {})});
    }

    Program &program_;
    const std::vector<Instruction> &steps_;
    std::vector<int> uses_;     // That are still to come, and need the step's memory unless it is the running value.
    std::vector<int> memoryOf_; // The step from whose memory a link reads a step's values.
    Chain chain_;
    int running_ = -1;
};

} // namespace

std::vector<Action> chainSteps(Program &program, const std::vector<int> &steps, bool isLastPass,
                               const std::vector<int> &reductions) {
    return Chainer(program, steps, isLastPass, reductions).actions;
}

} // namespace infini::expr
