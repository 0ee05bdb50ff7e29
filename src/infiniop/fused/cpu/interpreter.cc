// Runs the steps one after another on tiles that stay in the first-level cache, each with a dense SIMD kernel.
#include "infiniop/copy/cpu/kernels.h"
#include "infiniop/devices/cpu/element.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/devices/cpu/stream.h"
#include "infiniop/elementwise/cpu/kernels.h"
#include "infiniop/fused/cpu/kernels.h"
#include "infiniop/fused/fused.h"

#include <utility>

namespace infini::fused {
namespace {

constexpr int64_t kTileSize = 1024;
constexpr int64_t kListedTiles = kTileSize - 1;

// A step with its kernels, and with a tile of its own.
struct Instruction : Step {
    int64_t elementBytes;
    size_t tileOffset;
    elementwise::DenseKernel kernel = nullptr;
    ConvertKernel convert = nullptr;
    FoldKernel fold = nullptr;
    copy::RunKernel copyRun = nullptr;
    bool sharedByRows = false;    // Whether it is computed once, for a whole row, and kept.
    bool convertsInStore = false; // Whether it is computed straight into the one output that needs it.
    bool readsInPlace = false;    // Whether a load needs no copy.
    bool fillsTile = false;       // Whether a value that is the same along the row is needed at each element.
};

struct Pass {
    std::vector<int> beforehand; // Steps that are the same along the row.
    std::vector<int> eachTile;
    std::vector<int> folds;
};

struct Program {
    Problem problem;
    std::vector<Instruction> instructions;
    std::vector<int> everywhere; // Steps that are computed once.
    std::vector<int> sharedByRows;
    std::vector<Pass> passes;
    int64_t tileSize;
    size_t threadBytes;
    bool stream;
};

// One thread's run.
class Interpreter {
public:
    Interpreter(const Program &program, const Args &args, void *scratch)
        : program_(program), problem_(program.problem), args_(args), scratch_(scratch),
          values_(static_cast<const void **>(scratch)) {
        for (const int step : program.everywhere) evaluateOnce(step);
    }

    // With reductions, [begin, end) is the whole row.
    void run(const Cursor &row, int64_t begin, int64_t end) {
        if (std::exchange(row_, &row) == nullptr) {
            for (const int step : program_.sharedByRows) {
                for (column_ = 0; column_ < end; column_ += program_.tileSize)
                    evaluateShared(step, std::min(program_.tileSize, end - column_));
            }
        }
        for (const Pass &pass : program_.passes) {
            const bool isLast = &pass == &program_.passes.back();
            column_ = begin;
            for (const int step : pass.beforehand) evaluateOnce(step);
            for (; column_ < end; column_ += program_.tileSize) {
                const int64_t count = std::min(program_.tileSize, end - column_);
                for (const int step : pass.eachTile) {
                    if (program_.instructions[step].sharedByRows) {
                        values_[step] = tileOf(step);
                    } else {
                        evaluate(step, count);
                    }
                }
                for (const int step : pass.folds) fold(step, count);
                if (isLast) store(count, false);
            }
            for (const int step : pass.folds) finishFold(step);
        }
        column_ = 0;
        store(1, true);
    }

private:
    void *tileOf(int step) const {
        const Instruction &in = program_.instructions[step];
        return advance(scratch_,
                       static_cast<int64_t>(in.tileOffset) + (in.sharedByRows ? column_ * in.elementBytes : 0));
    }

    void *addressOf(int tensor, int64_t elementBytes) const {
        return advance(args_.data[tensor], ((*row_)[tensor] + column_ * problem_.row.strides[tensor]) * elementBytes);
    }

    void evaluate(int step, int64_t count) {
        const Instruction &in = program_.instructions[step];
        void *tile = tileOf(step);
        values_[step] = tile;
        switch (in.kind) {
        case Step::kConstant: std::memcpy(tile, &in.bits, sizeof(in.bits)); break;
        case Step::kScalar: in.convert(tile, &args_.scalars[in.index], 1, false); break;
        case Step::kConvert:
            if (!in.convertsInStore) in.convert(tile, values_[in.inputs[0]], count, false);
            break;
        case Step::kLoad: load(step, count); break;
        case Step::kReduce: break;
        case Step::kApply: {
            elementwise::Map::Args operands{tile};
            for (size_t i = 0; i < in.inputs.size(); ++i) operands.inputs[i] = values_[in.inputs[i]];
            in.kernel(operands, count, {}, false);
        }
        }
    }

    void load(int step, int64_t count) {
        const Instruction &in = program_.instructions[step];
        const void *source = addressOf(in.index, in.elementBytes);
        const int64_t stride = problem_.row.strides[in.index];
        if (in.readsInPlace) {
            values_[step] = source;
        } else {
            in.copyRun(tileOf(step), 1, source, stride, count, false);
        }
    }

    void evaluateShared(int step, int64_t count) {
        for (const int input : program_.instructions[step].inputs) values_[input] = tileOf(input);
        evaluate(step, count);
    }

    void evaluateOnce(int step) {
        evaluate(step, 1);
        const Instruction &in = program_.instructions[step];
        if (in.fillsTile) in.copyRun(tileOf(step), 1, tileOf(step), 0, program_.tileSize, false);
    }

    // A reduction lists the result of each tile, and folds the list when it is full. Short sums round less.
    void fold(int step, int64_t count) {
        const Instruction &in = program_.instructions[step];
        const int64_t tile = column_ / program_.tileSize;
        if (tile > 0 && tile % kListedTiles == 0) in.fold(tileOf(step), tileOf(step), listed(tile));
        in.fold(advance(tileOf(step), (listed(tile + 1) - 1) * in.elementBytes), values_[in.inputs[0]], count);
    }

    void finishFold(int step) {
        const int64_t tiles = ceilDiv(problem_.row.extent, program_.tileSize);
        if (tiles != 1) program_.instructions[step].fold(tileOf(step), tileOf(step), listed(tiles));
    }

    // The list's length after that many tiles: those since it was last folded, and that fold's result.
    static int64_t listed(int64_t tiles) { return tiles <= kListedTiles ? tiles : (tiles - 1) % kListedTiles + 2; }

    void store(int64_t count, bool perRow) const {
        for (size_t output = 0; output < problem_.results.size(); ++output) {
            if (problem_.perRow[output] != perRow) continue;
            const int step = problem_.results[output];
            const Instruction &in = program_.instructions[step];
            void *target = addressOf(static_cast<int>(output), in.elementBytes);
            if (in.convertsInStore) {
                in.convert(target, values_[in.inputs[0]], count, program_.stream);
            } else {
                in.copyRun(target, problem_.row.strides[output], values_[step], 1, count, program_.stream && !perRow);
            }
        }
    }

    const Program &program_;
    const Problem &problem_;
    const Args &args_;
    void *scratch_;
    const void **values_; // Where each step's current tile is.

    const Cursor *row_ = nullptr;
    int64_t column_ = 0;
};

Instruction instructionFor(cpu::Isa isa, const Problem &problem, const Step &step) {
    Instruction instruction{step, sizeOf(step.dtype)};
    instruction.copyRun = copy::kernelsFor(isa, sizeOf(step.dtype)).run;
    if (step.kind == Step::kReduce) instruction.fold = findFold(isa, step.dtype, step.formula->name == "add");
    if (step.kind == Step::kApply) instruction.kernel = elementwise::findKernel(isa, step.formula->name, step.dtype);
    if (step.kind == Step::kScalar) instruction.convert = findConversion(isa, kF64, step.dtype);
    if (step.kind == Step::kConvert)
        instruction.convert = findConversion(isa, problem.steps[step.inputs[0]].dtype, step.dtype);
    return instruction;
}

// Spares copies, and the work that is the same for every row, such as 1 + weight.
void findShortcuts(Program &program) {
    const Problem &problem = program.problem;
    constexpr int64_t kWidestSharedRow = 32768;
    const bool mayShare = problem.lastPass > 0 && problem.rows.count() > 1 && problem.row.extent <= kWidestSharedRow;
    std::vector<int> uses(problem.steps.size());
    for (const int result : problem.results) ++uses[result];
    for (int i = 0; i < std::ssize(problem.steps); ++i) {
        Instruction &in = program.instructions[i];
        for (const int input : in.inputs) ++uses[input];
        if (in.scope != Scope::kElement) continue;
        const auto isShared = [&](int input) {
            return program.instructions[input].sharedByRows || problem.steps[input].scope == Scope::kEverywhere;
        };
        const auto repeats = [&](const Loop::Dim &dim) { return dim.strides[in.index] == 0; };
        in.sharedByRows = mayShare && (in.kind == Step::kLoad ? std::ranges::all_of(problem.rows.dims(), repeats)
                                                              : std::ranges::all_of(in.inputs, isShared));
        if (in.sharedByRows) program.sharedByRows.push_back(i);
        // An input that is itself a result is copied, since storing another output might overwrite it first.
        in.readsInPlace =
            in.kind == Step::kLoad && !in.sharedByRows && problem.row.strides[in.index] == 1 && uses[i] == 0;
    }
    for (size_t output = 0; output < problem.results.size(); ++output) {
        Instruction &in = program.instructions[problem.results[output]];
        in.convertsInStore = in.kind == Step::kConvert && in.scope == Scope::kElement && !in.sharedByRows &&
                             uses[problem.results[output]] == 1 && problem.row.strides[output] == 1 &&
                             !program.instructions[in.inputs[0]].readsInPlace;
    }
}

void schedule(Program &program) {
    const Problem &problem = program.problem;
    std::vector<bool> known(problem.steps.size());
    for (int number = 0; number <= problem.lastPass; ++number) {
        Pass &pass = program.passes.emplace_back();
        const std::vector<bool> needed = problem.stepsOfPass(number);
        for (int i = 0; i < std::ssize(problem.steps); ++i) {
            const Step &step = problem.steps[i];
            if (step.kind == Step::kReduce && step.pass == number + 1) pass.folds.push_back(i);
            if (!needed[i] || known[i]) continue;
            (step.scope == Scope::kElement ? pass.eachTile
                                           : (step.scope == Scope::kRow ? pass.beforehand : program.everywhere))
                .push_back(i);
            known[i] = step.scope != Scope::kElement;
            for (const int input : step.inputs) program.instructions[input].fillsTile |= step.scope == Scope::kElement;
        }
    }
    for (size_t i = 0; i < problem.results.size(); ++i)
        program.instructions[problem.results[i]].fillsTile |= !problem.perRow[i];
}

PlanFor<Problem> planCpu(const cpu::Device &device, const Problem &problem) {
    const auto program = std::make_shared<Program>(Program{problem});
    const int64_t width = problem.row.extent;
    program->tileSize = std::clamp<int64_t>(width, 1, kTileSize);
    for (const Step &step : problem.steps) program->instructions.push_back(instructionFor(device.isa, problem, step));
    findShortcuts(*program);
    WorkspaceLayout layout;
    layout.reserve(std::ssize(problem.steps), sizeof(void *));
    int64_t bytesPerElement = 0;
    for (Instruction &in : program->instructions) {
        // The extra bytes keep the tiles from all sharing the same cache sets.
        in.tileOffset =
            layout.reserve((in.sharedByRows ? width : program->tileSize) * in.elementBytes + cpu::kCacheLine);
        bytesPerElement += in.kind == Step::kLoad ? in.elementBytes : 0;
    }
    for (const int result : problem.results) bytesPerElement += sizeOf(problem.steps[result].dtype);
    program->threadBytes = layout.size();
    program->stream =
        width >= cpu::kLeastStreamedBytes && device.shouldStream(problem.rows.count(), bytesPerElement * width);
    schedule(*program);

    // Without reductions the threads may cut a row anywhere; with them, each takes whole rows.
    const bool wholeRows = problem.lastPass > 0;
    const int64_t workPerElement = 2 * std::ssize(problem.steps);
    cpu::Work work = wholeRows ? cpu::Work{problem.rows.count(),
                                           cpu::grainFor(workPerElement * std::clamp<int64_t>(width, 64, 1 << 20))}
                               : cpu::Work{problem.rows.count() * width, cpu::grainFor(workPerElement)};
    work.maxThreads = cpu::threadsFor(work);

    return {program->threadBytes * work.maxThreads, [=](const Args &args, Context context) {
                cpu::parallelFor(work, [&](int64_t begin, int64_t end, int thread) {
                    Interpreter interpreter(*program, args, context.from(thread * program->threadBytes).workspace);
                    const Loop &rows = program->problem.rows;
                    if (wholeRows) {
                        for (Cursor row(rows, begin); begin < end; row.next(), ++begin) interpreter.run(row, 0, width);
                    } else {
                        forEachRun(rows, width, begin, end, [&](const Cursor &row, int64_t column, int64_t count) {
                            interpreter.run(row, column, column + count);
                        });
                    }
                    cpu::finishStreaming(program->stream);
                });
            }};
}

} // namespace
} // namespace infini::fused

BACKEND(fused, Problem, cpu, planCpu)
