#include "common/faults.h"

#include "common/error.h"

namespace infini {
namespace {

std::string describe(const IndexFault &fault) {
    if (fault.most < fault.least)
        return fmt::format("{} holds {}, but no index is valid", fault.tensorName, fault.index);
    return fmt::format("{} holds {}; need {} to {}", fault.tensorName, fault.index, fault.least, fault.most);
}

} // namespace

void throwIndexFault(const IndexFault &fault) { throw Error(kBadParam, describe(fault)); }

void recordFault(FaultRecord &record, const IndexFault &fault) {
    const std::atomic_ref state(record.state);
    unsigned expected = FaultRecord::kClear;
    if (!state.compare_exchange_strong(expected, FaultRecord::kBusy)) return;
    record.fault = fault;
    state.store(FaultRecord::kReady);
}

// Unlike any index's, its fault names no tensor.
void recordAbortedCollective(FaultRecord &record) { recordFault(record, {}); }

void takeFault(FaultRecord &record) {
    const std::atomic_ref state(record.state);
    unsigned expected = FaultRecord::kReady;
    if (!state.compare_exchange_strong(expected, FaultRecord::kBusy)) return;
    const IndexFault fault = record.fault;
    state.store(FaultRecord::kClear);
    REQUIRE(fault.tensorName != nullptr, kInternal,
            "a collective was aborted, and its result is undefined; infinicclCommCheck gives the cause");
    fail(kBadParam, "an earlier run of {} failed on the device: {}", fault.operatorName, describe(fault));
}

} // namespace infini
