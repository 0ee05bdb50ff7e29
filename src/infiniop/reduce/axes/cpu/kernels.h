#pragma once

#include "infiniop/devices/cpu/device.h"
#include "infiniop/reduce/axes/catalogue.h"
#include "infiniop/reduce/axes/operands-device.h"

#include "common/dtype.h"

namespace infini::reduction {

// States side by side, one for each lane, with an array for each word. Kernels may touch the rest of the last block.
struct States {
    void *data;
    int64_t pitch; // In bytes, from word to word.
};

// Arrays of lanes, with an entry for each state; or if they are `spread`, for each block of states.
struct LabelArrays {
    const void *scores, *positions;
    const void *weights; // Null if all are 1.
    bool spread;
};

// Each of `groups` consecutive blocks of states takes in `steps` blocks of every input. Strides count elements.
struct Sweep {
    struct Input {
        const void *data;
        int64_t groupStride, stepStride;
        int64_t ahead; // How far on to prefetch.
        bool isStream; // Whether the next pages will be read too. Then those are prefetched instead.
    };
    Input inputs[kMaxInputs];
    int64_t groups, steps;
    int64_t earlierSteps;       // That the states have taken.
    int64_t firstLane, endLane; // The other lanes of each block stay as they are.
    int64_t position;           // Of the first lane in the first step.
    bool lanesAreTerms;         // Or else they are outputs.
};

struct CpuKernels {
    int64_t block; // Lanes
    void (*start)(const Part &combiner, States states, int64_t count, const LabelArrays &labels);
    void (*add)(const Formula &formula, States states, const Sweep &sweep);
    void (*merge)(const Part &combiner, States states, States others, int64_t count);
    // Merges each two neighbours, which leaves `count` states.
    void (*halve)(const Part &combiner, States states, int64_t count);
    void (*finish)(const Part &combiner, States states, int64_t count, int64_t terms, const LabelArrays &labels);
};

CpuKernels kernelsFor(cpu::Isa isa, const Formula &formula, int inputs, Dtype dtype);

struct PairKernel {
    int64_t block;
    // The distances between two panels, each [width][block], as `block` rows that are `pitch` elements apart.
    void (*run)(const Part &norm, void *distances, int64_t pitch, const void *left, const void *right, int64_t width);
};

// `dtype` is F32 or F64.
PairKernel pairKernelFor(cpu::Isa isa, const Formula &distance, Dtype dtype);

} // namespace infini::reduction
