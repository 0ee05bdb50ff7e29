// The SIMD parts of sparse attention. Each takes one row, token or head.
#pragma once

#include "infiniop/attention/sparse/sparse.h"
#include "infiniop/devices/cpu/converter.h"

namespace infini::sparse {

// Floats of scratch memory for scoring a token's keys.
inline int64_t scratchOf(const IndexerLogits &p) { return (roundUp(p.heads, 48) + kScoredPageSize) * (kHeadDim + 1); }

struct CpuKernels {
    void (*quantiseRow)(const IndexerRows &p, const IndexerRows::Args &args, const cpu::Converter &data, int64_t token,
                        int head);
    // The entries [begin, end) of the token's table.
    void (*scorePages)(const IndexerLogits &p, const IndexerLogits::Args &args, int64_t token, int begin, int end,
                       float *scratch);
    void (*writeLatent)(const LatentWrite &p, const LatentWrite::Args &args, const cpu::Converter &bf16, int64_t token);
    void (*readLatents)(const LatentRead &p, const LatentRead::Args &args, const cpu::Converter &bf16, int64_t token);
    void (*compress)(const Compression &p, const Compression::Args &args, const cpu::Converter &data, int sequence,
                     int block);
    void (*select)(const Selection &p, const Selection::Args &args, const cpu::Converter &data, int sequence, int head);
};

CpuKernels kernelsFor(cpu::Isa isa);

} // namespace infini::sparse
