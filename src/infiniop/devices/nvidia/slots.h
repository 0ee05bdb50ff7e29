#pragma once

#include "common/arithmetic.h"
#include "infiniop/devices/nvidia/kernel.h"
#include "infiniop/devices/nvidia/nest.h"

namespace infini::nvidia {

template <class... Pointers> bool startPacks(Pointers... pointers) { return (isAligned(pointers, kPackBytes) && ...); }

// How a kernel covers the rows of an output, the loop's first operand, with the Slots of cuda/pack.cuh.
class SlotGrid {
public:
    struct Cover {
        Divisor slotsPerRow;
        int64_t slots;
        LaunchShape shape;
    };

    SlotGrid(const Loop &rows, const Loop::Dim &row, int elementBytes, int threads, int slotsPerThread)
        : aligned_(cover(rows, row, elementBytes, !keepsAlignment(rows, 0, kPackBytes / elementBytes), threads,
                         slotsPerThread)),
          misaligned_(cover(rows, row, elementBytes, true, threads, slotsPerThread)) {}

    const Cover &of(const void *output) const { return isAligned(output, kPackBytes) ? aligned_ : misaligned_; }

private:
    // A dense row that starts inside a pack may need one more slot.
    static Cover cover(const Loop &rows, const Loop::Dim &row, int elementBytes, bool misaligned, int threads,
                       int slotsPerThread) {
        const int64_t packSize = kPackBytes / elementBytes;
        const int64_t perRow = ceilDiv(row.extent + (misaligned && row.strides[0] == 1 ? packSize - 1 : 0), packSize);
        const int64_t slots = perRow * rows.count();
        return {divisorOf(perRow), slots, {ceilDiv(slots, int64_t{threads} * slotsPerThread), threads}};
    }

    Cover aligned_, misaligned_;
};

} // namespace infini::nvidia
