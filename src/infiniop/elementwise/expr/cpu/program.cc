#include "infiniop/elementwise/expr/cpu/program.h"

#include "infiniop/devices/cpu/stream.h"

namespace infini::expr {
namespace {

Instruction instructionFor(cpu::Isa isa, const Problem &problem, const Step &step) {
    Instruction instruction{step, sizeOf(step.dtype)};
    instruction.copyRun = cpu::copyKernelsFor(isa, sizeOf(step.dtype)).run;
    if (step.kind == Step::kReduce) instruction.reduce = findReduction(isa, step.dtype, step.formula->name == "add");
    if (step.kind == Step::kApply) instruction.kernel = elementwise::findKernel(isa, step.formula->name, step.dtype);
    if (step.kind == Step::kScalar && step.dtype == kF32) instruction.convert = findConversion(isa, kF64, kF32);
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
        in.readsInPlace = in.kind == Step::kLoad && !in.isIota && !in.sharedByRows &&
                          problem.row.strides[in.index] == 1 && uses[i] == 0;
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
        std::vector<int> eachTile;
        for (int i = 0; i < std::ssize(problem.steps); ++i) {
            const Step &step = problem.steps[i];
            if (step.kind == Step::kReduce && step.pass == number + 1) pass.reductions.push_back(i);
            if (!needed[i] || known[i]) continue;
            (step.scope == Scope::kElement ? eachTile
                                           : (step.scope == Scope::kRow ? pass.beforehand : program.everywhere))
                .push_back(i);
            known[i] = step.scope != Scope::kElement;
        }
        pass.eachTile = chainSteps(program, eachTile, number == problem.lastPass, pass.reductions);
        for (const Action &action : pass.eachTile) {
            if (action.step < 0) continue;
            for (const int input : problem.steps[action.step].inputs) program.instructions[input].fillsTile = true;
        }
    }
    for (size_t i = 0; i < problem.results.size(); ++i)
        program.instructions[problem.results[i]].fillsTile |= !problem.perRow[i];
}

} // namespace

Program programFor(const cpu::Device &device, const Problem &problem) {
    Program program{problem};
    const int64_t width = problem.row.extent;
    // Tiles grow so that a row ends with no tiny one.
    program.tileSize =
        width < 2 * kTileSize ? std::max<int64_t>(width, 1) : roundUp(ceilDiv(width, width / kTileSize), kTileSize / 8);
    for (const Step &step : problem.steps) program.instructions.push_back(instructionFor(device.isa, problem, step));
    program.runChain = findChainKernel(device.isa);
    findShortcuts(program);
    WorkspaceLayout layout;
    layout.reserve(std::ssize(problem.steps), sizeof(void *));
    int64_t bytesPerElement = 0;
    for (Instruction &in : program.instructions) {
        // The extra bytes keep the tiles from all sharing the same cache sets.
        in.tileOffset =
            layout.reserve((in.sharedByRows ? width : program.tileSize) * in.elementBytes + cpu::kCacheLine);
        bytesPerElement += in.kind == Step::kLoad ? in.elementBytes : 0;
    }
    for (const int result : problem.results) bytesPerElement += sizeOf(problem.steps[result].dtype);
    program.threadBytes = layout.size();
    program.stream =
        width >= cpu::kLeastStreamedBytes && device.shouldStream(problem.rows.count(), bytesPerElement * width);
    schedule(program);
    return program;
}

} // namespace infini::expr
