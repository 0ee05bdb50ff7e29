// VerifyDraft, with a team for each row. Its warps sum fixed segments of the weights, so that the order of the sums
// does not depend on its size. One warp then finds the segment, and the token in it.
#pragma once

#include "infiniop/sort/sample/cuda/parameters.cuh"
#include "infiniop/sort/sample/cuda/team.cuh"

namespace infini::sample {

inline constexpr int kSegments = kMaxTeam * kWarps;

// What a token is drawn from.
struct Residual {
    const float *target, *proposal; // A null proposal is 1 at `rejected`.
    int rejected;

    INFINI_INLINE float wantedAt(int token) const { return __saturatef(target[token]); }
    INFINI_INLINE float offeredAt(int token) const {
        return proposal != nullptr ? __saturatef(proposal[token]) : (token == rejected ? 1 : 0);
    }
};

// By one warp: the first item at which the running weight reaches `missing`, from which those before it are subtracted.
// Rounding may leave every total below that, so each round ends at the last part with weight.
template <class WeightAt> INFINI_INLINE int findItem(int begin, int end, double &missing, WeightAt weightAt) {
    while (end - begin > 1) {
        const int share = (end - begin + 31) / 32, first = begin + threadIdx.x * share;
        double own = 0;
#pragma unroll 8
        for (int i = 0; i < share; ++i) {
            const double weight = weightAt(min(first + i, end - 1));
            own += first + i < end ? weight : 0;
        }
        const double running = runningSumOfLanes(own);
        const unsigned weighty = __ballot_sync(~0U, own > 0),
                       reached = __ballot_sync(~0U, running >= missing) & weighty;
        const int lane = reached != 0 ? __ffs(reached) - 1 : 31 - __clz(weighty | 1);
        missing -= __shfl_sync(~0U, running - own, lane);
        begin += lane * share;
        end = min(end, begin + share);
    }
    return begin;
}

// The first position whose draft is not accepted.
INFINI_INLINE I64 countAccepted(const VerifyParams &params, I64 row, const Seed &seed) {
    I64 first = params.length;
    for (I64 i = threadIdx.x; i < params.length; i += kThreads) {
        const I64 token = readIndex(params.drafts.data, params.drafts.offsetOf(row, i), params.draftType);
        const auto chanceIn = [&](const Grid<const float> &probs) {
            return probs.data != nullptr ? __saturatef(probs.data[probs.offsetOf(row, i) + token]) : 1;
        };
        if (!params.range.admits(token) ||
            !(uniformOf(seed, i, Stream::kVerification) * chanceIn(params.proposal) < chanceIn(params.target)))
            first = min(first, i);
    }
    return ~Team{1}.allReduce(~U64(first), [](U64 own) { return maxOfWarp(own); });
}

__global__ __launch_bounds__(kThreads, 1) void verifyDrafts(const __grid_constant__ VerifyParams params) {
    constexpr int kInFlight = 16;
    __shared__ double sums[2][kSegments]; // Of the residual, and of the target.
    const Team team{params.team};
    const I64 row = team.row();
    const int lane = threadIdx.x % 32, vocabulary = params.vocabulary;
    const int segmentLength = (vocabulary + 32 * kSegments - 1) / (32 * kSegments) * 32;
    const int segments = (vocabulary + segmentLength - 1) / segmentLength;
    const auto draftAt = [&](I64 i) {
        return i < params.length ? readIndex(params.drafts.data, params.drafts.offsetOf(row, i), params.draftType) : -1;
    };
    team.release();
    awaitPreviousKernel();

    const Seed seed = read(params.rngState, row);
    const I64 count = countAccepted(params, row, seed), rejected = draftAt(count);
    const bool hasProposal = params.proposal.data != nullptr && params.range.has(rejected);
    const Residual residual{params.target.data + params.target.offsetOf(row, count),
                            hasProposal ? params.proposal.data + params.proposal.offsetOf(row, count) : nullptr,
                            params.range.has(rejected) ? int(rejected) : -1};
    team.acquire();
    for (int segment = team.thread() / 32; segment < segments; segment += team.size * kWarps) {
        const int end = min((segment + 1) * segmentLength, vocabulary);
        double excess = 0, whole = 0;
        for (int first = segment * segmentLength + lane; first < end; first += 32 * kInFlight) {
            float wanted[kInFlight], offered[kInFlight], ofExcess = 0, ofWhole = 0;
#pragma unroll
            for (int u = 0; u < kInFlight; ++u) {
                const bool exists = first + 32 * u < end;
                wanted[u] = exists ? (residual.target + first)[32 * u] : 0;
                offered[u] = first + 32 * u == residual.rejected ? 1 : 0;
                if (exists && hasProposal) offered[u] = (residual.proposal + first)[32 * u];
            }
#pragma unroll
            for (int u = 0; u < kInFlight; ++u) {
                ofExcess += fmaxf(__saturatef(wanted[u]) - __saturatef(offered[u]), 0);
                ofWhole += __saturatef(wanted[u]);
            }
            excess += ofExcess, whole += ofWhole;
        }
        excess = reduceLanes<32>(excess, Plus()), whole = reduceLanes<32>(whole, Plus());
        if (lane < 2) *team.inBlock(&sums[lane][segment], 0) = lane == 0 ? excess : whole;
    }
    team.publish();
    if (team.thread() >= 32) return;

    const auto totalOf = [&](const double *ofSegments) {
        double total = 0;
        for (int i = lane; i < segments; i += 32) total += ofSegments[i];
        return reduceLanes<32>(total, Plus());
    };
    const bool hasExcess = totalOf(sums[0]) > 0;
    const double *ofSegments = sums[hasExcess ? 0 : 1];
    double missing = uniformOf(seed, params.length, Stream::kVerification) * totalOf(ofSegments);
    const int begin = findItem(0, segments, missing, [&](int i) { return ofSegments[i]; }) * segmentLength;
    const int drawn = findItem(begin, min(begin + segmentLength, vocabulary), missing, [&](int token) {
        return fmaxf(residual.wantedAt(token) - (hasExcess ? residual.offeredAt(token) : 0), 0);
    });
    for (I64 i = lane; i <= params.length; i += 32) {
        writeIndex(params.tokens.data, params.tokens.offsetOf(row, i), params.tokenType,
                   i < count ? draftAt(i) : (i == count ? drawn : -1));
    }
    if (lane == 0 && params.accepted.data != nullptr)
        writeIndex(params.accepted.data, params.accepted.offsetOf(row, 0), params.acceptedType, count);
}

} // namespace infini::sample
