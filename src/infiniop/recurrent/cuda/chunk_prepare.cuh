// The first kernel of chunks.h. A block is one warp, which takes one chunk of one key head, 32 channels at a time.
#pragma once

#include "infiniop/recurrent/cuda/chunk_solve.cuh"

namespace infini::recurrent {

// The chunk with this number, as a request of its own. It may be empty.
INFINI_INLINE Request chunkAt(const Requests &requests, const Indices &indices, I64 number) {
    I64 owner = U32(number) / Chunks::mostOfOne(requests);
    if (requests.starts.bytes != 0) {
        owner = 0;
        for (I64 end = requests.count; end - owner > 1;) {
            const I64 middle = (owner + end) / 2;
            const I64 start = min(readIndex(indices.starts, middle, requests.starts), I64(requests.tokens));
            const bool isLater = Chunks::firstOf(requests, middle, start) > number;
            end = isLater ? middle : end;
            owner = isLater ? owner : middle;
        }
    }
    Request chunk = requests.at(indices, owner);
    const I64 skipped = (number - Chunks::firstOf(requests, owner, chunk.first)) * kChunkTokens;
    if (!chunk.hasState || skipped < 0 || skipped >= chunk.length) return {};
    chunk.first += skipped;
    chunk.length = min(chunk.length - int(skipped), kChunkTokens);
    return chunk;
}

// G is the type of the gates.
template <Rule kRule, class T, class G, int kKeyDim> class ChunkPreparer {
public:
    static constexpr ChunkLayout layout() { return {kRule, kKeyDim}; }
    static constexpr int kSlices = kKeyDim / 32, kGatePacks = 8 / kPackSize<G>; // For eight channels
    // The operands replace the keys, the queries and the gates. Gates in F32 take two matrices.
    using Operands = SwizzledMatrix<layout().operandRows()>;
    using MoreGates = SwizzledMatrix<kChunkTokens>;

    union Shared {
        struct {
            char operands[layout().operandBytes()];
            char moreGates[decaysChannels(kRule) && kGatePacks > 1 ? kChunkTokens *kKeyDim * 2 : kPackBytes];
            float bias[decaysChannels(kRule) ? kKeyDim : 1];
        } inputs;
        ChunkSolver solver;
    };

    INFINI_INLINE ChunkPreparer(const Delta &p, const DeltaArgs &args, const Request &chunk, Shared &shared)
        : p_(p), args_(args), chunk_(chunk), shared_(shared) {}

    // For one or two value heads of a key head, whose terms follow each other. `operands` is null if another warp
    // writes them.
    INFINI_INLINE void run(int keyHead, int firstHead, int heads, char *operands, char *terms) {
        startLoading(kKeys, static_cast<const T *>(args_.k), p_.k, keyHead);
        startLoading(kQueries, static_cast<const T *>(args_.q), p_.q, keyHead);
        if constexpr (decaysChannels(kRule)) {
#pragma unroll
            for (int i = 0; i < kGatePacks; ++i)
                startLoading(kGates + i, static_cast<const G *>(args_.g) + i * kPackSize<G>, p_.g, firstHead);
            const float *bias = static_cast<const float *>(args_.bias) + firstHead * p_.biasPitch;
            if (const int first = 4 * lane(); first < kKeyDim)
                startCopyToShared(shared_.inputs.bias + first, bias + min(first, p_.keyDim - 4), first < p_.keyDim);
            const float rate = static_cast<const float *>(args_.logs)[firstHead * p_.logStride];
            const G beta = gateOf(args_.beta, p_.beta, firstHead);
            measure();
            relateWithChannelDecays(-kLog2E * exp(rate), decaysIn(terms));
            copyFromShared<layout().operandBytes()>(operands, shared_.inputs.operands);
            solve(
                terms, lane() < chunk_.length ? timesSigmoid(1.0F, widen(beta)) : 0,
                [](int /*i*/, int /*j*/) { return 1.0F; }, {1, 1, 1, 1, 1, 1, 1, 1}, 0);
        } else {
            static_assert(Chunks::kHeadsPerWarp == 2);
            const int lastHead = firstHead + heads - 1;
            const G g[2] = {gateOf(args_.g, p_.g, firstHead), gateOf(args_.g, p_.g, lastHead)};
            const G beta[2] = {gateOf(args_.beta, p_.beta, firstHead), gateOf(args_.beta, p_.beta, lastHead)};
            measure();
            relate();
            if (operands != nullptr) copyFromShared<layout().operandBytes()>(operands, shared_.inputs.operands);
#pragma unroll 1
            for (int h = 0; h < heads; ++h)
                solveHead(firstHead + h, {widen(h == 0 ? g[0] : g[1]), widen(h == 0 ? beta[0] : beta[1])},
                          terms + h * layout().termBytes());
        }
    }

private:
    static constexpr float kLog2E = 1.44269504F;
    static constexpr int kKeys = 0, kQueries = 1, kGates = 2;

    static INFINI_INLINE int lane() { return threadIdx.x; }
    // A quad has 32 channels of each slice, chosen so that two quads use different banks.
    static INFINI_INLINE int channelOf(int slice) {
        return slice / 2 * 64 + slice % 2 * 16 + (lane() & 2) * 16 + lane() % 2 * 8;
    }
    static INFINI_INLINE float *decaysIn(char *terms) {
        return reinterpret_cast<float *>(terms + ChunkLayout::kCoefficientBytes);
    }

    template <class U = T> INFINI_INLINE Pack<U> &packAt(int matrix, int token, int channel) const {
        return *reinterpret_cast<Pack<U> *>(matrix > kGates ? MoreGates{shared_.inputs.moreGates}.packAt(token, channel)
                                                            : Operands{shared_.inputs.operands}.packAt(token, channel) +
                                                                  matrix * kChunkTokens * kSwizzleBytes);
    }
    template <class U = T> INFINI_INLINE Pack<U> &ownPack(int matrix, int i, int slice) const {
        return *(&packAt<U>(matrix, ownToken(i % 2), channelOf(slice)) + i / 2 * 16 * kSwizzleBytes / kPackBytes);
    }

    // Of the token that has the lane's number.
    INFINI_INLINE G gateOf(const void *gates, const Strides &strides, int head) const {
        return static_cast<const G *>(gates)[strides.of(chunk_, min(lane(), chunk_.length - 1), head)];
    }

    // A pack from every eighth element on.
    template <class U> INFINI_INLINE void startLoading(int matrix, const U *tensor, const Strides &strides, int head) {
        constexpr int kPacks = kKeyDim / 8, kApart = 32 / kPacks;
        const int channel = lane() % kPacks * 8, token = lane() / kPacks;
        const int left = channel < p_.keyDim ? chunk_.length - token : 0;
        const U *pack = tensor + strides.of(chunk_, token, head) + channel;
#pragma unroll
        for (int i = 0; i < kChunkTokens; i += kApart, pack += kApart * strides.token)
            startCopyToShared(&packAt(matrix, token + i % 8, channel) + i / 8 * kSwizzlePeriod / kPackBytes,
                              i < left ? pack : tensor, i < left);
    }

    // Waits for the inputs, and finds the factors of the keys and the queries.
    INFINI_INLINE void measure() {
        awaitCopiesToShared();
        __syncwarp();
        float squares[2][kOwnTokens] = {};
#pragma unroll 1
        for (int slice = 0; slice < kSlices && p_.normalises; ++slice) {
#pragma unroll
            for (int n = 0; n < 2 * kOwnTokens; ++n) {
                const Pack<T> pack = ownPack(n / kOwnTokens, n % kOwnTokens, slice);
                float &sum = squares[n / kOwnTokens][n % kOwnTokens];
#pragma unroll
                for (int c = 0; c < kPackSize<T>; ++c) sum = fmaf(pack[c], pack[c], sum);
            }
        }
#pragma unroll
        for (int n = 0; n < 2 * kOwnTokens; ++n) {
            const float sum = reduceLanes<4>(squares[n / kOwnTokens][n % kOwnTokens], Plus());
            factors_[n / kOwnTokens][n % kOwnTokens] = p_.normalises ? rsqrtf(sum + 1e-6F) : 1;
        }
    }

    // With one decay for a head, the products leave it out and serve all value heads.
    INFINI_INLINE void relate() {
#pragma unroll 1
        for (int slice = 0; slice < kSlices; ++slice) {
            Pack<T> rows[2][kOwnTokens];
#pragma unroll
            for (int which = 0; which < 2; ++which) {
#pragma unroll
                for (int i = 0; i < kOwnTokens; ++i) {
                    Pack<T> &row = rows[which][i];
                    row = ownPack(which, i, slice);
                    if constexpr (kRule != Rule::kMamba2) {
                        row = Pack<T>::from([&](int c) { return row[c] * factors_[which][i]; });
                        ownPack(which, i, slice) = row;
                    }
                }
#pragma unroll
                for (int half = 0; half < 2; ++half) {
#pragma unroll
                    for (int s = 0; s < 2 * half + 2 && (which == kQueries || recalls(kRule)); ++s)
                        multiplyAddPacks(products_[which].at(half, s / 2).tiles[s % 2], rows[which][2 * half],
                                         rows[which][2 * half + 1], rows[kKeys][s]);
                }
            }
        }
    }

    INFINI_INLINE void solveHead(int head, float2 stored, char *terms) {
        const float2 gates = gatesOfHead<kRule>(p_, args_, head, stored.x, stored.y);
        const float g = lane() < chunk_.length ? gates.x : 0, beta = lane() < chunk_.length ? gates.y : 0;
        // A stronger decay also leaves nothing, but would cost the differences of the sums their precision.
        constexpr float kLeast = -128;
        const float sum = runningSumOfLanes(g * kLog2E < kLeast ? kLeast : g * kLog2E);
        decaysIn(terms)[lane()] = quickExp2(sum);
        const float last = __shfl_sync(~0U, sum, kChunkTokens - 1);
        float ofRows[kOwnTokens], ofColumns[8], toLast[8];
#pragma unroll
        for (int i = 0; i < kOwnTokens; ++i) ofRows[i] = __shfl_sync(~0U, sum, ownToken(i));
#pragma unroll
        for (int j = 0; j < 8; ++j) {
            ofColumns[j] = __shfl_sync(~0U, sum, j / 4 * 16 + Square::columnOf(j % 4));
            toLast[j] = quickExp2(last - ofColumns[j]);
        }
        solve(
            terms, beta, [&](int i, int j) { return quickExp2(ofRows[i] - ofColumns[j]); }, toLast,
            skipOfHead<kRule>(args_, head));
    }

    // The decays are those that the products, and the keys that update the state, still lack.
    template <class Decay>
    INFINI_INLINE void solve(char *terms, float beta, Decay between, const float (&toLast)[8], float skip) {
        float betas[kOwnTokens];
#pragma unroll
        for (int i = 0; i < kOwnTokens; ++i) betas[i] = __shfl_sync(~0U, beta, ownToken(i));
        shared_.solver.template solve<kRule, T>(
            terms, products_[0].times([&](int i, int j) { return between(i, j) * -betas[i]; }),
            products_[1].times([&](int i, int j) { return between(i, j) * p_.scale; }), betas, toLast, skip);
    }

    // The decays of one channel. Each half of the chunk counts from its own middle, which bounds the divisors.
    struct ChannelDecays {
        float forward[kOwnTokens], backward[kOwnTokens]; // From the middle to the token, and the inverse.
        float quarters[4];

        // From the base-2 logarithms for the lane's tokens.
        static INFINI_INLINE ChannelDecays of(const float (&logs)[kOwnTokens]) {
            const bool isAfterMiddle = lane() >= 16;
            ChannelDecays decays;
#pragma unroll
            for (int i = 0; i < kOwnTokens; i += 2) {
                float total = logs[i] + logs[i + 1], sum = logs[i];
#pragma unroll
                for (int distance = 4; distance < 16; distance *= 2) {
                    const float other = __shfl_xor_sync(~0U, total, distance);
                    if ((lane() & distance) != 0) sum += other;
                    total += other;
                }
                if (!isAfterMiddle) sum -= total;
#pragma unroll
                for (int j = i; j < i + 2; ++j) {
                    if (j > i) sum += logs[j];
                    decays.forward[j] = quickExp2(sum), decays.backward[j] = quickExp2(-sum);
                }
                const float own = quickExp2(total), other = __shfl_xor_sync(~0U, own, 16);
                decays.quarters[i] = isAfterMiddle ? other : own;
                decays.quarters[i + 1] = isAfterMiddle ? own : other;
            }
            return decays;
        }
    };

    // The products are in TF32, since the operands need the range of F32.
    INFINI_INLINE void relateWithChannelDecays(float rate, float *totals) {
#pragma unroll 1
        for (int slice = 0; slice < kSlices; ++slice) {
            const int channel = channelOf(slice);
            const Pack<float> bias[2] = {loadAligned(shared_.inputs.bias + channel),
                                         loadAligned(shared_.inputs.bias + channel + 4)};
            Pack<G> gates[kOwnTokens][kGatePacks];
            Pack<T> keys[kOwnTokens], queries[kOwnTokens], updaters[kOwnTokens];
#pragma unroll
            for (int i = 0; i < kOwnTokens; ++i) {
                keys[i] = ownPack(kKeys, i, slice), queries[i] = ownPack(kQueries, i, slice);
#pragma unroll
                for (int n = 0; n < kGatePacks; ++n) gates[i][n] = ownPack<G>(kGates + n, i, slice);
            }
#pragma unroll
            for (int word = 0; word < 4; ++word) {
                // For two channels. The first two are multiplied by the decays from the middle, and the third divided.
                float rows[2][kOwnTokens][2], columns[kOwnTokens][2], across[2][2], before[2][2], after[2][2], total[2];
#pragma unroll
                for (int c = 0; c < 2; ++c) {
                    float logs[kOwnTokens];
#pragma unroll
                    for (int i = 0; i < kOwnTokens; ++i) {
                        const int n = 2 * word + c;
                        const float odds =
                            quickExp2(rate * (gates[i][n / kPackSize<G>][n % kPackSize<G>] + bias[n / 4][n % 4]));
                        logs[i] = quickQuotient(ownToken(i) < chunk_.length ? kLog2E * p_.lowerBound : 0, 1 + odds);
                    }
                    const ChannelDecays decays = ChannelDecays::of(logs);
                    const float(&quarters)[4] = decays.quarters;
#pragma unroll
                    for (int i = 0; i < kOwnTokens; ++i) {
                        const float key = keys[i][2 * word + c] * factors_[0][i];
                        rows[0][i][c] = key * decays.forward[i];
                        rows[1][i][c] = queries[i][2 * word + c] * factors_[1][i] * decays.forward[i];
                        columns[i][c] = key * decays.backward[i];
                        if (i < 2) across[i][c] = columns[i][c] * quarters[1] * quarters[2];
                    }
                    const float inner = quarters[1] * quarters[2];
                    before[0][c] = quarters[0], before[1][c] = quarters[0] * inner;
                    after[0][c] = inner * quarters[3], after[1][c] = quarters[3];
                    total[c] = before[1][c] * quarters[3];
                }
#pragma unroll
                for (int which = 0; which < 2; ++which) {
#pragma unroll
                    for (int half = 0; half < 2; ++half) {
                        const float(&upper)[2] = rows[which][2 * half], (&lower)[2] = rows[which][2 * half + 1];
#pragma unroll
                        for (int s = 0; s < 2 * half + 2; ++s)
                            multiplyAddTf32(products_[which].at(half, s / 2).tiles[s % 2],
                                            {upper[0], lower[0], upper[1], lower[1]},
                                            s / 2 == half ? columns[s] : across[s % 2]);
                    }
                }
                const auto scaled = [](const float(&x)[2], const float(&factor)[2]) {
                    return narrowPair<T>(x[0] * factor[0], x[1] * factor[1]);
                };
#pragma unroll
                for (int i = 0; i < kOwnTokens; ++i) {
                    keys[i].words[word] = scaled(rows[0][i], before[i / 2]);
                    queries[i].words[word] = scaled(rows[1][i], before[i / 2]);
                    updaters[i].words[word] = scaled(columns[i], after[i / 2]);
                }
                if (ownRow() == 0) *reinterpret_cast<float2 *>(totals + channel + 2 * word) = {total[0], total[1]};
            }
#pragma unroll
            for (int i = 0; i < kOwnTokens; ++i) {
                ownPack(kKeys, i, slice) = keys[i];
                ownPack(kQueries, i, slice) = queries[i];
                ownPack(kGates, i, slice) = updaters[i];
            }
        }
    }

    const Delta &p_;
    const DeltaArgs &args_;
    const Request chunk_;
    Shared &shared_;
    float factors_[2][kOwnTokens]; // That normalise the keys and the queries.
    Triangle products_[2];         // Of the keys and of the queries, with the keys.
};

template <Rule kRule, class T, class G, int kKeyDim>
__global__ __launch_bounds__(32, 8) void prepareChunks(const __grid_constant__ Delta p,
                                                       const __grid_constant__ DeltaArgs args, const Chunks chunks) {
    using Preparer = ChunkPreparer<kRule, T, G, kKeyDim>;
    __shared__ __align__(kSwizzleBytes) typename Preparer::Shared shared;
    const unsigned keyHeads = p.heads / p.group, warps = (p.group + Chunks::kHeadsPerWarp - 1) / Chunks::kHeadsPerWarp;
    const I64 number = blockIdx.x / warps / keyHeads;
    const int keyHead = blockIdx.x / warps % keyHeads, skipped = blockIdx.x % warps * Chunks::kHeadsPerWarp;
    const int head = keyHead * p.group + skipped;
    awaitPreviousKernel();

    const Request chunk = chunkAt(p.requests, args.indices, number);
    if (chunk.length == 0) return;
    char *operands = chunks.operands + (number * keyHeads + keyHead) * Preparer::layout().operandBytes();
    Preparer(p, args, chunk, shared)
        .run(keyHead, head, min(p.group - skipped, Chunks::kHeadsPerWarp), skipped == 0 ? operands : nullptr,
             chunks.terms + (number * p.heads + head) * Preparer::layout().termBytes());
}

} // namespace infini::recurrent
