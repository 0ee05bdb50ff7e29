// The host's side of an index out of range.
#pragma once

#include "common/fault_record-device.h"

#include <infinicore.h>

#include <atomic>

// Between our libraries alone. The records live in libinfinirt, whose synchronisations return the faults too.
extern "C" __export infiniStatus_t infinirtOpenFaultRecord(int gpu, infini::FaultRecord **record);

namespace infini {

// For a fault that the host has found itself.
[[noreturn]] void throwIndexFault(const IndexFault &fault);

// Keeps it unless the record has one already.
void recordFault(FaultRecord &record, const IndexFault &fault);

// Its stream goes on as if it had succeeded, so the next synchronisation must say otherwise.
void recordAbortedCollective(FaultRecord &record);

// Throws the record's fault and clears it, unless another thread has just done so.
void takeFault(FaultRecord &record);

// A null record has no faults.
inline void pollFaults(FaultRecord *record) {
    if (record != nullptr && std::atomic_ref(record->state).load(std::memory_order_relaxed) == FaultRecord::kReady)
        takeFault(*record);
}

} // namespace infini
