// Runs the steps one after another on tiles that stay in the first-level cache.
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/devices/cpu/stream.h"
#include "infiniop/elementwise/expr/cpu/program.h"
#include "infiniop/elementwise/expr/cpu/short_rows.h"

#include <utility>

namespace infini::expr {
namespace {

constexpr int64_t kListedTiles = kTileSize - 1;

// One thread's run.
class Interpreter {
public:
    Interpreter(const Program &program, const Args &args, void *scratch)
        : program_(program), problem_(program.problem), args_(args), scratch_(scratch),
          values_(static_cast<const void **>(scratch)) {
        for (int step = 0; step < std::ssize(program.instructions); ++step) values_[step] = tileOf(step);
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
            for (int64_t count = 0; column_ < end; column_ += count) {
                count = std::min(program_.tileSize, end - column_);
                if (isLast && program_.chainedOutput >= 0) count = aimAtOutput(count, end);
                for (const Action &action : pass.eachTile) perform(action, count);
                for (const int step : pass.reductions) reduce(step, count);
                if (isLast) store(count, false);
            }
            for (const int step : pass.reductions) finishReduction(step);
        }
        column_ = 0;
        store(1, true);
        // An earlier pass over the next row may store the output's step too, and must not do so into this row.
        if (program_.chainedOutput >= 0) {
            const int step = problem_.results[program_.chainedOutput];
            values_[step] = tileOf(step);
        }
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

    // Returns the tile's size, cut so that the next one starts a cache line and can be streamed whole.
    int64_t aimAtOutput(int64_t count, int64_t end) {
        const int step = problem_.results[program_.chainedOutput];
        const int64_t elementBytes = program_.instructions[step].elementBytes;
        values_[step] = addressOf(program_.chainedOutput, elementBytes);
        if (!program_.stream || column_ + count == end) return count;
        return count -
               static_cast<int64_t>(reinterpret_cast<uintptr_t>(values_[step]) % cpu::kCacheLine) / elementBytes;
    }

    void perform(const Action &action, int64_t count) {
        if (action.step < 0) {
            program_.runChain(action.chain, values_, count, program_.stream);
        } else if (program_.instructions[action.step].sharedByRows) {
            values_[action.step] = tileOf(action.step);
        } else {
            evaluate(action.step, count);
        }
    }

    void evaluate(int step, int64_t count) {
        const Instruction &in = program_.instructions[step];
        void *tile = tileOf(step);
        values_[step] = tile;
        switch (in.kind) {
        case Step::kWidth:
        case Step::kConstant: std::memcpy(tile, &in.bits, sizeof(in.bits)); break;
        case Step::kScalar:
            if (in.dtype == kF32) return in.convert(tile, &args_.scalars[in.index], 1, false);
            std::memcpy(tile, &args_.scalars[in.index], sizeof(double));
            break;
        case Step::kConvert:
            if (!in.convertsInStore) in.convert(tile, values_[in.inputs[0]], count, false);
            break;
        case Step::kLoad: load(step, count); break;
        case Step::kReduce: break;
        case Step::kApply: {
            elementwise::Map::Args operands{tile};
            for (size_t i = 0; i < in.inputs.size(); ++i) operands.inputs[i] = values_[in.inputs[i]];
            elementwise::Parameters parameters;
            std::memcpy(parameters.bytes.data(), args_.scalars + in.index, in.formula->parameters * sizeof(double));
            in.kernel(operands, count, parameters, false);
        }
        }
    }

    void load(int step, int64_t count) {
        const Instruction &in = program_.instructions[step];
        const int64_t stride = problem_.row.strides[in.index];
        if (in.isIota) {
            const int64_t first = (*row_)[in.index] + column_ * stride;
            auto *tile = static_cast<int64_t *>(tileOf(step));
            for (int64_t i = 0; i < count; ++i) tile[i] = first + i * stride;
            return;
        }
        const void *source = addressOf(in.index, in.elementBytes);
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

    // A reduction lists the result of each tile, and reduces the list when it is full. Short sums round less.
    void reduce(int step, int64_t count) {
        const Instruction &in = program_.instructions[step];
        const int64_t tile = column_ / program_.tileSize;
        if (tile > 0 && tile % kListedTiles == 0) in.reduce(tileOf(step), tileOf(step), listed(tile));
        in.reduce(advance(tileOf(step), (listed(tile + 1) - 1) * in.elementBytes), values_[in.inputs[0]], count);
    }

    void finishReduction(int step) {
        const int64_t tiles = ceilDiv(problem_.row.extent, program_.tileSize);
        if (tiles != 1) program_.instructions[step].reduce(tileOf(step), tileOf(step), listed(tiles));
    }

    // The list's length after that many tiles: those since it was last reduced, and that result.
    static int64_t listed(int64_t tiles) { return tiles <= kListedTiles ? tiles : (tiles - 1) % kListedTiles + 2; }

    void store(int64_t count, bool perRow) const {
        for (size_t output = 0; output < problem_.results.size(); ++output) {
            if (problem_.perRow[output] != perRow || static_cast<int>(output) == program_.chainedOutput) continue;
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

PlanFor<Problem> planCpu(const cpu::Device &device, const Problem &problem) {
    if (auto merged = problem.lastPass == 0 ? planWithMergedRows(device, problem) : std::nullopt)
        return *std::move(merged);
    const auto program = std::make_shared<const Program>(programFor(device, problem));
    const int64_t width = problem.row.extent;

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
} // namespace infini::expr

BACKEND(expr, Pointwise, cpu, planCpu)
BACKEND(expr, RowWise, cpu, planCpu)
