// Integers in device memory, whose dtype is a run-time value so that it multiplies no kernels. Also read by NVRTC.
#pragma once

#include "common/fault_record-device.h"
#ifndef __CUDA_ARCH__
#include "common/faults.h"
#endif

namespace infini {

struct IndexType {
    int bytes; // 0 for an absent tensor.
    bool isSigned;
};

// A U64 of 2^63 or more reads as negative, which is out of every range too.
inline long long readIndex(const void *data, long long offset, IndexType type) {
    unsigned long long bits = 0;
    if (type.bytes == 8) bits = static_cast<const unsigned long long *>(data)[offset];
    if (type.bytes == 4) bits = static_cast<const unsigned *>(data)[offset];
    if (type.bytes == 2) bits = static_cast<const unsigned short *>(data)[offset];
    if (type.bytes == 1) bits = static_cast<const unsigned char *>(data)[offset];
    const unsigned long long sign = type.isSigned ? 1ULL << (8 * type.bytes - 1) : 0;
    return static_cast<long long>((bits ^ sign) - sign);
}

// For an index that the type can hold.
inline void writeIndex(void *data, long long offset, IndexType type, long long index) {
    switch (type.bytes) {
    case 1: static_cast<unsigned char *>(data)[offset] = static_cast<unsigned char>(index); break;
    case 2: static_cast<unsigned short *>(data)[offset] = static_cast<unsigned short>(index); break;
    case 4: static_cast<unsigned *>(data)[offset] = static_cast<unsigned>(index); break;
    default: static_cast<long long *>(data)[offset] = index;
    }
}

// Values that stand for no index, and are no fault.
struct Padding {
    long long least = 0, most = -1;
};

inline constexpr Padding kNegativePadding{-0x7FFFFFFFFFFFFFFF - 1, -1};

// What the indices of one tensor may be. indexRange() makes one; kernels report nothing against any other.
struct IndexRange {
    long long least = 0, most = -1;
    Padding padding = {};
    const char *operatorName = nullptr, *tensorName = nullptr;
    FaultRecord *record = nullptr;

    bool has(long long index) const { return index >= least && index <= most; }
    bool refuses(long long index) const { return !has(index) && (index < padding.least || index > padding.most); }

    // The host throws a fault. A GPU reports it and goes on.
    void require(long long index) const {
        if (refuses(index)) report({operatorName, tensorName, index, least, most});
    }
    // For a kernel that is about to use the index. On the CPU, a check has come first.
    bool admits(long long index) const {
        if (has(index)) return true;
#ifdef __CUDA_ARCH__
        require(index);
#endif
        return false;
    }
    // For the bounds of a segment, in a list of cumulative lengths.
    void requireSegment(long long first, long long end) const {
        require(first);
        if (has(first) && (end < first || end > most)) report({operatorName, tensorName, end, first, most});
    }

private:
    void report(const IndexFault &fault) const {
#ifdef __CUDA_ARCH__
        if (record == nullptr) return;
        volatile unsigned &state = record->state; // Read first, since atomics across the bus are slow.
        if (state != FaultRecord::kClear ||
            atomicCAS(&record->state, FaultRecord::kClear, FaultRecord::kBusy) != FaultRecord::kClear)
            return;
        record->fault = fault;
        __threadfence_system();
        state = FaultRecord::kReady;
#else
        throwIndexFault(fault);
#endif
    }
};

} // namespace infini
