// An expression's steps as the CPU's interpreter takes them: each with a dense SIMD kernel and a tile to write.
#pragma once

#include "infiniop/devices/cpu/conversion.h"
#include "infiniop/devices/cpu/copy_kernels.h"
#include "infiniop/elementwise/expr/cpu/chain.h"
#include "infiniop/elementwise/expr/cpu/kernels.h"
#include "infiniop/elementwise/expr/problem.h"
#include "infiniop/elementwise/map/cpu/kernels.h"

namespace infini::expr {

inline constexpr int64_t kTileSize = 1024; // The least, unless the row is shorter.

// A step with its kernels, and with a tile of its own.
struct Instruction : Step {
    int64_t elementBytes;
    size_t tileOffset;
    elementwise::DenseKernel kernel = nullptr;
    cpu::ConvertKernel convert = nullptr;
    ReduceKernel reduce = nullptr;
    cpu::CopyRun copyRun = nullptr;
    bool sharedByRows = false;    // Whether it is computed once, for a whole row, and kept.
    bool convertsInStore = false; // Whether it is computed straight into the one output that needs it.
    bool readsInPlace = false;    // Whether a load needs no copy.
    bool fillsTile = false;       // Whether a value that is the same along the row is needed at each element.
};

// One step, or else a chain of them.
struct Action {
    int step = -1;
    Chain chain = {};
};

struct Pass {
    std::vector<int> beforehand; // Steps that are the same along the row.
    std::vector<Action> eachTile;
    std::vector<int> reductions;
};

struct Program {
    Problem problem;
    std::vector<Instruction> instructions;
    std::vector<int> everywhere; // Steps that are computed once.
    std::vector<int> sharedByRows;
    std::vector<Pass> passes;
    ChainKernel runChain;
    int chainedOutput = -1; // The output that the last chain writes, if any.
    int64_t tileSize;
    size_t threadBytes;
    bool stream;
};

// Joins what it can of a pass's steps for each tile, which are in order, into chains.
std::vector<Action> chainSteps(Program &program, const std::vector<int> &steps, bool isLastPass,
                               const std::vector<int> &reductions);

Program programFor(const cpu::Device &device, const Problem &problem);

} // namespace infini::expr
