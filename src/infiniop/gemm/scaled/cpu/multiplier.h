// What the CPU's scheduler asks of each kind of matrix.
#pragma once

#include "infiniop/gemm/scaled/cpu/kernels.h"
#include "infiniop/gemm/scaled/scaled.h"

namespace infini::scaled {

// Up to kBlockRows rows that have one matrix.
struct RowBlock {
    const Problem &problem;
    const Args &args;
    int64_t group, first, count;

    int64_t rowOfY(int64_t i) const { return scatters(problem.rows) ? args.order[first + i] : first + i; }
    int64_t rowOfX(int64_t i) const {
        return (gathers(problem.rows) ? args.order[first + i] : first + i) / problem.fanOut;
    }
    const void *input(int64_t i) const {
        return advance(args.x, rowOfX(i) * problem.x.strides[0] * sizeOf(problem.x.dtype));
    }
    const void *matrix() const {
        return advance(args.weights, group * problem.weights.strides[0] * sizeOf(problem.weights.dtype));
    }
};

// Sums that a multiplier has left in its scratch memory. They are still to be multiplied by the factor.
struct Accumulators {
    float *values;
    int64_t pitch;
    float factor = 1;
};

class Multiplier {
public:
    virtual ~Multiplier() = default;

    // Of one thread.
    virtual size_t scratchBytes() const = 0;
    // The most that one call multiplies, up to kBlockColumns. Calls start at multiples of linear::kStripColumns.
    virtual int64_t columnsAtOnce() const = 0;

    // Lays out the rows of x in the scratch memory, for any number of calls of multiply().
    virtual void prepare(const RowBlock &block, Context scratch) const = 0;
    virtual Accumulators multiply(const RowBlock &block, int64_t left, int64_t width, Context scratch) const = 0;
};

// For blocks of at most so many rows.
std::shared_ptr<const Multiplier> plainMultiplier(const cpu::Device &device, const Problem &problem, int64_t rows);
std::shared_ptr<const Multiplier> packedMultiplier(const cpu::Device &device, const Problem &problem,
                                                   const linear::Layout &layout, int64_t rows);

// Whether it has AVX-512 VNNI. Then planCpuScaled() also takes I8 by I8, with no scales by blocks, and sums exactly.
bool multipliesBytes(const cpu::Device &device);
// A run's bias may be null.
Plan<Args> planCpuScaled(const cpu::Device &device, const Problem &problem);

} // namespace infini::scaled
