// Requests that each carry a state along their tokens. Read by the host and by NVRTC.
#pragma once

#include "common/indices-device.h"
#include "common/reals-device.h"

namespace infini::recurrent {

// Null where they are absent.
struct Indices {
    const void *starts, *reads, *writes;
};

struct Request {
    long long batch, first;
    int length;
    long long read, write; // Slots of the states
    bool hasState;         // Otherwise its outputs are zeros.
};

struct Requests {
    long long count;
    int tokens; // Of each; or with starts, of all together.
    long long slots;
    IndexType starts = {}, reads = {}, writes = {};
    IndexRange startRange = {}, readRange = {}, writeRange = {};
    bool keepsEveryState = false; // Then `writes` has a slot for each token, and no request has one of its own.

    bool hasFinalSlots() const { return writes.bytes != 0 && !keepsEveryState; }

    void check(const Indices &indices, long long r) const {
        if (starts.bytes != 0)
            startRange.requireSegment(readIndex(indices.starts, r, starts), readIndex(indices.starts, r + 1, starts));
        if (reads.bytes != 0) readRange.require(readIndex(indices.reads, r, reads));
        if (hasFinalSlots()) writeRange.require(readIndex(indices.writes, r, writes));
    }

    // One whose tokens are reversed or out of bounds has none, and no state.
    Request at(const Indices &indices, long long r) const {
        const bool packed = starts.bytes != 0;
        const long long first = packed ? readIndex(indices.starts, r, starts) : 0;
        const long long end = packed ? readIndex(indices.starts, r + 1, starts) : tokens;
        const long long read = reads.bytes != 0 ? readIndex(indices.reads, r, reads) : r;
        const long long write = hasFinalSlots() ? readIndex(indices.writes, r, writes) : r;
        const bool hasTokens = first >= 0 && first <= end && end <= tokens;
        const bool hasState = read >= 0 && read < slots && (!hasFinalSlots() || (write >= 0 && write < slots));
#ifdef __CUDA_ARCH__
        if (!hasTokens || !hasState) check(indices, r);
#endif
        if (!hasTokens) return {};
        return {packed ? 0 : r, first, static_cast<int>(end - first), read, write, hasState};
    }

    // With keepsEveryState: where the state after a request's token t goes, or -1.
    long long slotAfter(const Indices &indices, const Request &request, int t) const {
        const long long slot = readIndex(indices.writes, request.batch * tokens + request.first + t, writes);
        writeRange.require(slot);
        return request.hasState && writeRange.has(slot) ? slot : -1;
    }
};

// The last dimension is dense.
struct Strides {
    long long batch, token, head;

    long long of(const Request &request, long long t, long long h = 0) const {
        return request.batch * batch + (request.first + t) * token + h * head;
    }
};

// A head's state is a matrix whose rows do not mix.
struct StateStrides {
    long long slot, head, row, column;

    long long of(long long s, long long h, long long r = 0, long long c = 0) const {
        return s * slot + h * head + r * row + c * column;
    }
};

// For each token, the state decays and then each of its rows, one for each value, gains a multiple of the key.
enum class Rule : int {
    kGated,  // One decay for a head. The multiple is beta * (value - row . key), and the output is row . query
             // afterwards.
    kKimi,   // The same with a decay for each column, from logits.
    kRwkv,   // A fixed decay for each column. The multiple is the value, and the output is taken beforehand.
    kMamba2, // As kGated, with the decay and beta from a step size. The multiple is beta * value, and the output also
             // gains a multiple of the value.
};

struct DeltaArgs {
    void *out;
    const void *initial;
    void *final;
    const void *q, *k, *v, *g, *beta;
    const void *logs, *bias; // A_log and dt_bias. kRwkv: the second is the bonus of the current token.
    Indices indices;
    const void *skip; // kMamba2
};

// Whether g has an element for each column, and whether an update takes away what the row recalls of the key.
constexpr bool decaysChannels(Rule rule) { return rule == Rule::kKimi || rule == Rule::kRwkv; }
constexpr bool recalls(Rule rule) { return rule == Rule::kGated || rule == Rule::kKimi; }

struct Delta {
    static constexpr int kMaxWidth = 512;

    Rule rule;
    Requests requests;
    int heads, group, keyDim, valueDim; // `group` value heads have one key head.
    Strides out, q, k, v, g, beta;
    StateStrides initial, final;
    RealType gateType; // Of g and beta
    long long logStride, biasPitch;
    float scale, lowerBound;
    bool normalises;
};

struct ConvolutionArgs {
    void *out;
    const void *initial;
    void *final;
    const void *x, *weight, *bias;
    Indices indices;
};

// Each channel is a head, whose state is one row of its last inputs.
struct Convolution {
    static constexpr int kMaxTaps = 8;

    Requests requests;
    int channels, taps;
    Strides out, x;
    StateStrides initial, final;
    long long weightStrides[2], biasStride;
};

struct ScanArgs {
    void *out;
    const void *x, *dt, *b, *c, *logs, *skip, *gate, *bias;
    void *state;
};

// Mamba's. Each channel is a head, whose state is one dense row of F32.
struct Scan {
    static constexpr int kMaxWidth = 128;

    Requests requests;
    int channels, size;
    Strides out, x, dt, b, c, gate;
    StateStrides state;
    long long logPitch;
};

} // namespace infini::recurrent
