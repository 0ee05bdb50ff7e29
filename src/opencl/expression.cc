#include "expression.h"

#include "translate.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace infini::opencl {
namespace {

constexpr int kMostTensors = 16, kLanes = 8;
// With the other arguments they fill the 1024 bytes that every device allows.
constexpr size_t kMostScalars = 96;
constexpr size_t kRegisters = 1024;

// As in kernels/expression.cl.
struct Walk {
    int64_t rows, length, team, jump, step, reach, loop, constants, code;
};

struct Scalar {
    bool operator==(const Scalar &) const = default;
    int index;
    infiniDtype_t type;
};

// One kernel serves all small expressions, since each of its own would take the driver a good part of a second.
class Interpreter {
public:
    static const Interpreter &of(const Traits &traits) {
        static const Interpreter *const kinds[] = {new Interpreter(false), new Interpreter(true)};
        return *kinds[traits.hasF64 ? 1 : 0];
    }

    std::shared_ptr<Program> program(const Planner &planner) const {
        const auto macros =
            fmt::format("W={} TENSORS={} SCALARS={} REGISTERS={}", kLanes, kMostTensors, kMostScalars, kRegisters);
        return planner.program("interpret", macros, text_);
    }

    int caseOf(Operation operation) const {
        operation.isQuick = false;
        const auto found = std::ranges::lower_bound(operations_, operation);
        if (found != operations_.end() && *found == operation) return static_cast<int>(found - operations_.begin());
        throw Failure(INFINI_STATUS_INTERNAL_ERROR,
                      fmt::format("opcode {} does not apply to dtype {}", static_cast<int>(operation.opcode),
                                  static_cast<int>(operation.source)));
    }

private:
    explicit Interpreter(bool hasF64) : operations_(Operation::all(hasF64)), text_("#define CASES") {
        for (const Operation &operation : operations_) {
            const auto in = [](const char *place, infiniDtype_t type) {
                return fmt::format("r[s->{}].{}_", place, laneTypeOf(type));
            };
            const infiniDtype_t type = operation.type;
            const infiniDtype_t operands = operation.opcode == INFINIOP_OP_STORE ? type : operation.source;
            const Names names{.result = in("result", type),
                              .a = in("a", operation.opcode == INFINIOP_OP_SELECT ? INFINI_DTYPE_BOOL : operands),
                              .b = in("b", operands),
                              .c = in("c", operands),
                              .error = in("index", type),
                              .word = operation.opcode == INFINIOP_OP_SCALAR ? "scalars.words[s->index]"
                                                                             : "table[CONSTANTS + s->index]",
                              .data = "data[s->index]",
                              .offset = "offsets[s->index]",
                              .stride = "table[s->index]"};
            text_ += fmt::format(" \\\ncase {}: {} break;", caseOf(operation), translate(operation, names, hasF64));
        }
        text_.append("\n").append(sources::expression).append(sources::interpreter);
    }

    std::vector<Operation> operations_;
    std::string text_;
};

class ExpressionPlanner {
public:
    ExpressionPlanner(const Planner &planner, const Expression &expression)
        : planner_(planner), expression_(expression), code_(expression.instructions), segments_(schedule(expression)) {
        for (int i = 0; i < std::ssize(code_); ++i) {
            if (!Operation::of(expression, {i}).runsWithoutF64()) planner.requireF64();
            indices_.push_back(placeOf(code_[i]));
        }
    }

    Plan plan() const {
        const bool interprets = shouldInterpret();
        const size_t tensors = interprets ? kMostTensors : expression_.dtypes.size();
        const size_t scalars = interprets ? kMostScalars : std::max<size_t>(scalars_.size(), 1);
        const int lanes = lanesOfVector();
        Walk walk = walkOf(lanes);

        std::vector<int64_t> words = expression_.row.strides;
        const auto append = [&](const std::vector<int64_t> &part) {
            words.insert(words.end(), part.begin(), part.end());
            return static_cast<int64_t>(words.size() - part.size());
        };
        Loop rows = expression_.rows.collapsed();
        for (Axis &axis : rows.axes) axis.strides.resize(tensors);
        walk.loop = append(rows.words());
        walk.constants = append(constants_);
        if (interprets) walk.code = append(encoded());

        const auto macros = fmt::format("W={} TENSORS={} SCALARS={}", lanes, tensors, scalars);
        Walk alignedWalk = walk;
        std::optional<Planner::Source> aligned;
        if (!interprets && mayAlign(rows, lanes) && scalars + words.size() <= kMostScalars) {
            const Holding holding = holdingOf(alignedWalk, lanes);
            const auto team = reductions_ > 0 ? fmt::format("TEAM={}", walk.team) : "";
            aligned = {fmt::format("{} TURNS={} RANK={} TABLE_WORDS={} {}", macros, holding.turns, rows.axes.size(),
                                   words.size(), team),
                       generated(holding)};
        }
        const Forms forms = interprets ? Forms{Interpreter::of(planner_.traits).program(planner_)}
                                       : plannerFor(walk).forms("evaluate", {macros, generated({})}, aligned);
        std::array<size_t, kMostTensors> alignments{};
        for (const int t : accessed_)
            alignments[t] = expression_.row.strides[t] == 0 ? 1 : lanes * sizeOf(expression_.dtypes[t]);

        return {[=, table = planner_.table(words), used = scalars_, accessed = accessed_](const Run &run) {
            // A generated kernel takes only the tensors that it accesses.
            std::array<void *, kMostTensors> all{};
            bool areAligned = forms.aligned != nullptr;
            for (size_t i = 0; i < accessed.size(); ++i) {
                all[interprets ? accessed[i] : i] = run.data[accessed[i]];
                areAligned &= isAligned(run.data[accessed[i]], alignments[accessed[i]]);
            }
            const std::span<void *const> data(all.data(), interprets ? all.size() : accessed.size());
            std::array<int64_t, kMostScalars> values{};
            for (size_t i = 0; i < used.size(); ++i) values[i] = wordOf(used[i].type, run.scalars[used[i].index]);
            const std::span<const int64_t> given(values.data(), scalars);
            if (!areAligned) return forms.general->launch(run.stream, walk.rows * walk.team, data, *table, walk, given);
            forms.aligned->launch(run.stream, alignedWalk.rows * alignedWalk.team, data, std::span(words), alignedWalk,
                                  given);
        }};
    }

private:
    // What the aligned form keeps in registers: that many vectors of each of these tensors.
    struct Holding {
        bool isAligned = false;
        int64_t turns = 0;
        std::vector<int> tensors = {};
    };

    // Its tensor, its word, or the register of its error. Constants may be counts, so no kernel is specialised on them.
    int placeOf(const infiniopInstruction_t &instruction) {
        if (isReduction(instruction.opcode)) return static_cast<int>(code_.size()) + reductions_++;
        if (instruction.opcode == INFINIOP_OP_CONSTANT) {
            constants_.push_back(wordOf(instruction.type, instruction.constant));
            return static_cast<int>(constants_.size()) - 1;
        }
        if (instruction.opcode == INFINIOP_OP_SCALAR) {
            const Scalar scalar{instruction.index, instruction.type};
            if (std::ranges::count(scalars_, scalar) == 0) scalars_.push_back(scalar);
            if (scalars_.size() > kMostScalars)
                throw Failure(INFINI_STATUS_BAD_PARAM, "the expression has too many scalars for OpenCL");
            return static_cast<int>(std::ranges::find(scalars_, scalar) - scalars_.begin());
        }
        if ((instruction.opcode == INFINIOP_OP_LOAD || instruction.opcode == INFINIOP_OP_STORE) &&
            std::ranges::count(accessed_, instruction.index) == 0)
            accessed_.push_back(instruction.index);
        return instruction.index;
    }

    bool shouldInterpret() const {
        int64_t statements = 1;
        for (const Segment &segment : segments_) {
            if (segment.extent == Segment::kEachVector) statements += static_cast<int64_t>(segment.statements.size());
        }
        const int64_t vectors = expression_.rows.elements() * ceilDiv(expression_.row.extent, kLanes);
        return code_.size() + reductions_ <= kRegisters && vectors <= planner_.traits.interpretedWork / statements;
    }

    // On a GPU, vectors serve only to make accesses wide. The order of a row's sum depends on its length alone.
    int lanesOfVector() const {
        if (planner_.traits.group == 1) return kLanes;
        const Axis &row = expression_.row;
        const bool isDense =
            std::ranges::all_of(row.strides, [](int64_t stride) { return stride == 0 || stride == 1; });
        if (row.extent < 64 || code_.size() > 256 || (reductions_ == 0 && !isDense)) return 1;
        const auto isWide = [&](int tensor) { return sizeOf(expression_.dtypes[tensor]) >= 4; };
        return std::ranges::all_of(accessed_, isWide) ? 4 : kLanes;
    }

    Walk walkOf(int lanes) const {
        const int64_t rows = expression_.rows.elements(), length = expression_.row.extent;
        if (reductions_ > 0) {
            const int64_t team = planner_.teamFor(length, 4 * lanes);
            return {.rows = rows, .length = length, .team = team, .jump = lanes, .step = team * lanes, .reach = length};
        }
        const int64_t span = roundUp(planner_.spanFor(rows * length), lanes);
        return {
            .rows = rows, .length = length, .team = ceilDiv(length, span), .jump = span, .step = lanes, .reach = span};
    }

    // Rows that share a work-group wait for each other at its barriers.
    Planner plannerFor(const Walk &walk) const {
        return reductions_ > 0 ? planner_.withGroup(std::max<int64_t>(walk.team, 128)) : planner_;
    }

    // A second kernel is not worth building for a few elements. Both sum in the same order.
    bool mayAlign(const Loop &rows, int lanes) const {
        constexpr int64_t kLeastElements = 2048;
        const Axis &row = expression_.row;
        const auto keepsAlignment = [&](int t) {
            const auto isWhole = [&](const Axis &axis) { return axis.strides[t] % lanes == 0; };
            return row.strides[t] == 0 || (row.strides[t] == 1 && std::ranges::all_of(rows.axes, isWhole));
        };
        return planner_.traits.group > 1 && lanes > 1 && row.extent % lanes == 0 &&
               rows.elements() * row.extent >= kLeastElements && std::ranges::all_of(accessed_, keepsAlignment);
    }

    // Those of the first pass, if they are few. Without reductions, a work-item then takes more than one vector.
    Holding holdingOf(Walk &walk, int lanes) const {
        // kernels/expression.cl has the same MOST_TURNS.
        constexpr int64_t kMapTurns = 2, kMostTurns = 8, kMostVectors = 16, kLongest = 1 << 30;
        const auto firstPass = std::ranges::find(segments_, Segment::kEachVector, &Segment::extent);
        if (firstPass == segments_.end() || walk.rows * walk.length > kLongest) return {true};
        Holding holding{true, reductions_ > 0 ? ceilDiv(walk.length, walk.step) : kMapTurns};
        for (const Statement statement : firstPass->statements) {
            const infiniopInstruction_t &instruction = code_[statement.instruction];
            if (instruction.opcode == INFINIOP_OP_LOAD && expression_.row.strides[instruction.index] == 1 &&
                std::ranges::count(holding.tensors, instruction.index) == 0)
                holding.tensors.push_back(instruction.index);
        }
        if (holding.turns > kMostTurns || holding.turns * std::ssize(holding.tensors) > kMostVectors) return {true};
        if (reductions_ > 0) return holding;
        walk.team = ceilDiv(walk.length, kMapTurns * lanes);
        walk.jump = lanes;
        walk.step = walk.team * lanes;
        walk.reach = walk.length;
        return holding;
    }

    std::vector<int64_t> encoded() const {
        const Interpreter &interpreter = Interpreter::of(planner_.traits);
        std::vector<int64_t> words;
        for (const Segment &segment : segments_) {
            words.insert(words.end(), {segment.extent, static_cast<int64_t>(segment.statements.size())});
            for (const Statement statement : segment.statements) {
                const int i = statement.instruction;
                const int fields[] = {interpreter.caseOf(Operation::of(expression_, statement)),
                                      i,
                                      code_[i].a,
                                      code_[i].b,
                                      code_[i].c,
                                      indices_[i]};
                std::array<int16_t, 8> packed{};
                std::ranges::copy(fields, packed.begin());
                words.resize(words.size() + 2);
                std::memcpy(&words[words.size() - 2], packed.data(), sizeof packed);
            }
        }
        words.push_back(-1);
        return words;
    }

    std::string generated(const Segment &segment, const Holding &holding) const {
        std::string text;
        for (const Statement statement : segment.statements) {
            const int i = statement.instruction, index = indices_[i];
            const auto value = [](int number) { return fmt::format("v{}", number); };
            Names names{.result = value(i),
                        .a = value(code_[i].a),
                        .b = value(code_[i].b),
                        .c = value(code_[i].c),
                        .error = value(index),
                        .word = code_[i].opcode == INFINIOP_OP_SCALAR ? fmt::format("scalars.words[{}]", index)
                                                                      : fmt::format("table[CONSTANTS + {}]", index),
                        .data = fmt::format("d{}", index),
                        .offset = fmt::format("offsets[{}]", index),
                        .stride = fmt::format("table[{}]", index)};
            if (holding.isAligned && (code_[i].opcode == INFINIOP_OP_LOAD || code_[i].opcode == INFINIOP_OP_STORE)) {
                names.stride = std::to_string(expression_.row.strides[index]);
                if (segment.extent == Segment::kEachVector && std::ranges::count(holding.tensors, index) > 0)
                    names.held = fmt::format("held{}", index);
            }
            text += translate(Operation::of(expression_, statement), names, planner_.traits.hasF64) + "\n";
        }
        switch (segment.extent) {
        case Segment::kOnce: return text;
        case Segment::kEachVector: return "FOR_EACH_VECTOR(\n" + text + ")\n";
        default:
            return "SYNC();\nif (start == 0 && end > 0) {\nconst long at = 0;\nconst int count = 1;\n" + text + "}\n";
        }
    }

    std::string generated(const Holding &holding) const {
        std::string text = std::string(sources::expression) + "KERNEL evaluate(";
        for (const int t : accessed_) text += fmt::format("global char *d{}, ", t);
        text += holding.isAligned ? "OwnTable ownTable" : "Table table";
        text += ", Walk walk, Scalars scalars) {\n";
        if (reductions_ > 0) text += "local long scratch[GROUP];\n";
        for (size_t i = 0; i < code_.size(); ++i) {
            text += fmt::format("V({}) v{}", laneTypeOf(code_[i].type), i);
            text += isReduction(code_[i].opcode) ? fmt::format(", v{};\n", indices_[i]) : ";\n";
        }
        text += "FIND_ROW();\n";
        for (const int t : holding.tensors)
            text += fmt::format("HOLD({0}, held{1}, d{1}, offsets[{1}])\n", storedTypeOf(expression_.dtypes[t]), t);
        for (const Segment &segment : segments_) text += generated(segment, holding);
        return text + "}\n";
    }

    const Planner &planner_;
    const Expression &expression_;
    const std::vector<infiniopInstruction_t> &code_;
    const std::vector<Segment> segments_;
    std::vector<int> indices_, accessed_;
    std::vector<int64_t> constants_;
    std::vector<Scalar> scalars_;
    int reductions_ = 0;
};

} // namespace

Plan planExpression(const Planner &planner, const Expression &expression) {
    return ExpressionPlanner(planner, expression).plan();
}

} // namespace infini::opencl
