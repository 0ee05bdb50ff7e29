#pragma once

#include "common/dtype.h"

#include <infiniccl.h>

#include <vector>

namespace infini::ccl {

// A collective or a transfer. Back ends receive only those that passed validate() and are not empty.
struct Call {
    enum Kind : uint8_t { kAllReduce, kBroadcast, kSend, kReceive, kAllGather, kReduceScatter };

    bool isTransfer() const { return kind == kSend || kind == kReceive; }
    bool hasParts() const { return kind == kAllGather || kind == kReduceScatter; }
    // Of the buffer that has all parts.
    int64_t elements() const { return starts.back(); }
    int64_t countOf(int rank) const { return starts[rank + 1] - starts[rank]; }
    int64_t bytesOf(int64_t count) const { return count * sizeOf(dtype); }

    Kind kind;
    const void *source;
    void *target;
    Dtype dtype;
    void *stream;
    infinicclReduceOp_t reduction = INFINICCL_SUM;
    int peer = 0;                // Or the root.
    uint64_t emptyBefore = 0;    // The communicator's empty collectives so far, of which no back end hears.
    std::vector<int64_t> starts; // Of each rank's part, or of the only one; and then the end.
};

// Adds a part of that many elements.
void appendPart(Call &call, size_t count);

void validate(const Call &call, int rank, int ranks);

} // namespace infini::ccl
