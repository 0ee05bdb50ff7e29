// The chunked delta rules: what their first kernel leaves in the workspace for the second.
//
// Let S be the state before a chunk, D(t) the product of the chunk's decays up to token t, and w(s, t) the key of token
// s times the decays from s + 1 to t. With the residuals r(t) = v(t) - S (D(t) k(t)),
//
//     u(t)   = beta(t) * (r(t) - the sum over s < t of (k(t) . w(s, t)) u(s))
//     out(t) = S (D(t) q(t)) + the sum over s <= t of (q(t) . w(s, t)) u(s)
//     S      = S D(last) + the sum over s of u(s) w(s, last)^T
//
// The updates u and the sum in the outputs are linear in the residuals, with coefficients that do not depend on S. So
// the first kernel solves for them in all chunks at once (the WY representation), which leaves three GEMMs a chunk.
// Mamba-2 is the case in which nothing is recalled: u(t) = beta(t) v(t).
#pragma once

#include "infiniop/devices/nvidia/cuda/tensor_map.h"
#include "infiniop/recurrent/requests-device.h"

namespace infini::recurrent {

inline constexpr int kChunkTokens = 32;

// Kimi's decays are divided by those of up to 8 tokens. Down to this logarithm a token, that stays far inside F32.
inline constexpr float kStrongestChunkedDecay = -8;

// Matrices are stored swizzled, as the second kernel wants them in shared memory. Missing tokens and channels are
// zeros.
struct ChunkLayout {
    Rule rule;
    int keyDim; // 64 or 128

    constexpr bool decaysChannels() const { return recurrent::decaysChannels(rule); }

    // Of each key head: the keys and then the queries. With a decay for each channel they are D k, D q and w(s, last).
    constexpr int operandRows() const { return (decaysChannels() ? 3 : 2) * kChunkTokens; }
    constexpr int operandBytes() const { return operandRows() * keyDim * 2; }

    // Of each value head: row s has the coefficients of r(s) in the updates and then in the outputs. D follows in F32,
    // for each token; or with a decay for each channel, D(last).
    static constexpr int kCoefficientBytes = kChunkTokens * kSwizzleBytes;
    constexpr int termBytes() const { return kCoefficientBytes + 4 * (decaysChannels() ? keyDim : kChunkTokens); }

    // A stage in shared memory has the operands, the terms, and a block's part of the values.
    constexpr int valueOffset() const { return operandBytes() + kCoefficientBytes + kSwizzlePeriod; }
    constexpr int stageBytes(int warps) const { return valueOffset() + kChunkTokens * 16 * warps * 2; }
};

struct Chunks {
    static constexpr int kHeadsPerWarp = 2; // Value heads that share the first kernel's products of a key head.

    char *operands, *terms; // [chunks, key heads] and [chunks, value heads]

    // A request's chunks have consecutive numbers from this one on. Packed requests may leave one unused between them.
    static constexpr long long firstOf(const Requests &requests, long long request, long long firstToken) {
        return requests.starts.bytes != 0 ? firstToken / kChunkTokens + request : request * mostOfOne(requests);
    }
    static constexpr int mostOfOne(const Requests &requests) {
        return (requests.tokens + kChunkTokens - 1) / kChunkTokens;
    }
};

} // namespace infini::recurrent
