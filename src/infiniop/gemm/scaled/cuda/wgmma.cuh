// The persistent, warp-specialised GEMM of sm_90. Two consumer warpgroups share a tile of 128 places by up to 256 rows,
// while the producer fills the stages for the next one.
#pragma once

#include "infiniop/gemm/scaled/cuda/producer.cuh"

namespace infini::scaled {

template <class X> struct UsualResultOf { using Type = X; };
template <> struct UsualResultOf<F8> { using Type = BF16; };

template <class X, class W, Mainloop kMainloop, bool kBlockScales, gemm::OutputForm kForm> class Consumer {
public:
    using Producer = scaled::Producer<X, W, kMainloop, kBlockScales>;

    INFINI_INLINE Consumer(const Params &params, const WgmmaParams &ring, Producer &producer, int warpgroup)
        : params_(params), ring_(ring), producer_(producer), warpgroup_(warpgroup),
          origin_(SwizzledMatrix<kTilePlaces>{stageMemory()}.descriptors().ofStart) {}

    INFINI_INLINE void run() {
        const gemm::Output &out = params_.tiling.output;
        if (kTakesTurns && warpgroup_ == 1) passTurn();
#pragma unroll 1
        for (unsigned number = 0;; ++number) {
            gemm::Tile tile = producer_.awaitTile(number);
            tile.count = uniform(tile.count);
            tile.steps = uniform(tile.steps);
            if (tile.count == 0) return releaseHeldStage();
            at_ = {uniform(at_.stage), uniform(at_.phase)};
            if constexpr (kBlockScales) scaleTable_ = producer_.awaitScaleTable(number);
            if constexpr (kMainloop == Mainloop::kWide) {
                Accumulator acc[2][16] = {};
                if (tile.count > 64 * warpgroup_ + 128) {
                    multiplyWide<2>(acc, tile);
                } else if (tile.count > 64 * warpgroup_) {
                    multiplyWide<1>(acc, tile);
                } else {
                    multiplyWide<0>(acc, tile);
                }
                const gemm::TmaStores stores{storesByTma() ? &ring_.y : nullptr,
                                             stageMemory() + held_ * ring_.stageBytes + kWeightStageBytes};
                const gemm::Terms &terms = params_.tiling.terms; // With block scales, x has none for whole rows.
                const bool hasTerms = !kBlockScales || terms.columnScales.data != nullptr || terms.bias != nullptr;
                gemm::drain<kForm, Half>(acc, out, tile, producer_.awaitTerms(number), hasTerms, 64 * warpgroup_, 128,
                                         producer_.staging[warpgroup_], stores);
            } else {
                Accumulator acc[kMostRows / 8] = {};
                multiplyAtWidth<16, kMostRows>(acc, tile);
                drainSwapped(acc, tile, producer_.awaitTerms(number));
            }
            __syncwarp();
            producer_.releaseTile(number);
        }
    }

private:
    using Half = typename UsualResultOf<X>::Type;
    static constexpr int kMostRows = mostRowsOf(kMainloop);
    static constexpr bool kPromotes = kBlockScales || kSame<X, F8>; // Whether each step's sums leave the tensor cores.
    static constexpr bool kRoundsFirst = kForm == gemm::OutputForm::kHalf || kForm == gemm::OutputForm::kSwiglu;
    static constexpr bool kBorrowsStage = kMainloop == Mainloop::kTall && !kRoundsFirst;
    static constexpr bool kTakesTurns = kBlockScales && !kSame<X, F8>;
    static constexpr int kTurnBarrier = 3; // And the next. Those before are the epilogue's.

    // Of 32 bytes of each row, from `offset` on in the current stage. What is constant comes apart, to be added last.
    INFINI_INLINE U64 descriptorAt(int offset, int constant) const {
        const U32 start = origin_ + at_.stage * (U32(ring_.stageBytes) / 16) + U32(offset) / 16;
        return SwizzledMatrix<kTilePlaces>::Descriptors{start + constant / 16}.at(0, 0);
    }
    INFINI_INLINE U64 ownWeightsAt(int k) const { return descriptorAt(64 * warpgroup_ * kSwizzleBytes, k); }
    INFINI_INLINE U64 rowsAt(int offset, int k) const { return descriptorAt(offset, kWeightStageBytes + k); }

    INFINI_INLINE int lastStage() const { return (at_.stage > 0 ? at_.stage : ring_.stages) - 1; }
    INFINI_INLINE void awaitStage() { producer_.full[at_.stage].await(at_.phase); }
    INFINI_INLINE void releaseStage(int stage, bool isDue = true) {
        producer_.empty[stage].arriveInBlocks(isDue ? params_.tiling.schedule.cluster : 0);
    }

    // A tile's results then replace the warp's own rows of x in the last stage, which is held until they have left.
    INFINI_INLINE bool storesByTma() const {
        return kMainloop == Mainloop::kWide && kForm == gemm::OutputForm::kHalf && ring_.storesByTma;
    }
    INFINI_INLINE void releaseHeldStage() {
        if (!storesByTma() || held_ < 0) return;
        gemm::TmaStores::await<0>();
        releaseStage(held_);
        held_ = -1;
    }

    // Tall tiles leave room for half the staging. The other half replaces the warpgroup's weights in the last stage.
    INFINI_INLINE void drainSwapped(const Accumulator (&acc)[kMostRows / 8], const gemm::Tile &tile,
                                    const typename Producer::TileTerms &terms) {
        const gemm::Output &out = params_.tiling.output;
        const int place = 64 * warpgroup_, barrier = 1 + warpgroup_;
        auto *const staging = reinterpret_cast<gemm::Staging<true, 16> *>(&producer_.staging[warpgroup_]);
        if constexpr (kRoundsFirst) {
            gemm::drainSwappedRounded<kForm, Half, kSame<X, F8>>(acc, out, tile, terms, place,
                                                                 reinterpret_cast<Pack<Half> *>(staging), barrier);
        } else if constexpr (kBorrowsStage) {
            char *const weights = stageMemory() + lastStage() * ring_.stageBytes + place * kSwizzleBytes;
            namedBarrierSync(barrier, kWarpgroupThreads);
            gemm::drainSwapped<kForm, Half>(acc, out, tile, terms, place,
                                            {staging, reinterpret_cast<decltype(staging)>(weights)}, barrier);
            fenceAsyncProxy();
            __syncwarp();
            releaseStage(lastStage());
        } else {
            gemm::drainSwapped<kForm, Half>(acc, out, tile, terms, place, {staging, staging + 1}, barrier);
        }
    }

    // Finds the narrowest wgmma that has the tile's rows.
    template <int kLeast, int kMost>
    INFINI_INLINE void multiplyAtWidth(Accumulator (&acc)[kMostRows / 8], const gemm::Tile &tile) {
        if constexpr (kLeast < kMost) {
            constexpr int kMiddle = (kLeast + kMost) / 32 * 16;
            if (tile.count <= kMiddle) return multiplyAtWidth<kLeast, kMiddle>(acc, tile);
            multiplyAtWidth<kMiddle + 16, kMost>(acc, tile);
        } else if constexpr (!kSame<W, F8>) {
            multiplyHalves(reinterpret_cast<Accumulator(&)[kMost / 8]>(acc), tile.steps);
        } else {
            multiplyPromoted<kMost>(acc, tile);
        }
    }

    template <int kParts> INFINI_INLINE void multiplyHalves(Accumulator (&acc)[kParts], int steps) {
        constexpr int kFirst = 8 * kParts <= 256 ? 8 * kParts : 256; // No wgmma is wider.
        int previous = -1;
        fenceOperands(acc);
#pragma unroll 1
        do {
            awaitStage();
            wgmmaFence();
#pragma unroll
            for (int offset = 0; offset < kSwizzleBytes; offset += 32) {
                wgmma<X, kFirst>(acc, ownWeightsAt(offset), rowsAt(0, offset));
                if constexpr (kFirst < 8 * kParts)
                    wgmma<X, 8 * kParts - kFirst>(acc + kFirst / 8, ownWeightsAt(offset),
                                                  rowsAt(0, kFirst * kSwizzleBytes + offset));
            }
            wgmmaCommit();
            wgmmaWait<1>();
            releaseStage(previous, previous >= 0);
            previous = at_.stage;
            at_.advance(ring_.stages);
        } while (--steps > 0);
        wgmmaWait<0>();
        fenceOperands(acc);
        if constexpr (!kBorrowsStage) releaseStage(previous);
    }

    // Starts a step of F8 weights by 16-bit rows. The second half is widened while the first is multiplied. If sums
    // are promoted, the warpgroups take turns, or both would leave the tensor cores idle at the same time.
    template <int kWidth> INFINI_INLINE void startWidened(Accumulator (&sums)[kWidth / 8], int place) {
        constexpr int kSlices = Producer::kStepK / 16, kBatch = kSlices / 2;
        Fragment codes[kSlices];
#pragma unroll
        for (int i = 0; i < kSlices; ++i)
            codes[i] = loadCodes(stageMemory() + at_.stage * ring_.stageBytes, place, 16 * i);
#pragma unroll
        for (int first = 0; first < kSlices; first += kBatch) {
            Fragment weights[kBatch];
#pragma unroll
            for (int i = 0; i < kBatch; ++i) weights[i] = widenCodes<X>(codes[first + i]);
            fenceOperands(weights);
            if (first == 0) fenceOperands(sums);
            if (kTakesTurns && first == 0) namedBarrierSync(kTurnBarrier + warpgroup_, 2 * kWarpgroupThreads);
            wgmmaFence();
#pragma unroll
            for (int i = 0; i < kBatch; ++i) {
                const int k = 16 * (first + i);
                wgmma<X, kWidth>(sums, weights[i], rowsAt(k / 64 * Producer::xTileBytes(params_), k % 64 * 2),
                                 !kPromotes || k > 0);
            }
            wgmmaCommit();
        }
        if constexpr (kTakesTurns) passTurn();
    }
    INFINI_INLINE void passTurn() { namedBarrierArrive(kTurnBarrier + 1 - warpgroup_, 2 * kWarpgroupThreads); }

    // All that need not wait for a step's sums is done under its wgmmas.
    template <int kWidth> INFINI_INLINE void multiplyPromoted(Accumulator *acc, const gemm::Tile &tile) {
        const int place = threadIdx.x / 32 % 4 * 16 + 64 * warpgroup_;
        Accumulator sums[kWidth / 8] = {};
        PlaceScales scales(params_, tile, place + ownRow(), ring_.hasScaleTable ? scaleTable_ : nullptr);
        float next[2] = {1, 1};
        if constexpr (kBlockScales) scales.load(next);
        int steps = tile.steps;
#pragma unroll 1
        do {
            awaitStage();
            if constexpr (kSame<X, F8>) {
                fenceOperands(sums);
                wgmmaFence();
#pragma unroll
                for (int k = 0; k < Producer::kStepK; k += 32)
                    wgmma<F8, kWidth>(sums, ownWeightsAt(k), rowsAt(0, k), k > 0);
                wgmmaCommit();
            } else {
                startWidened<kWidth>(sums, place);
            }
            const StepScales<kWidth / 8> factors(next, Producer::kScalesRows && params_.xBlocks.data != nullptr,
                                                 Producer::scalesAt(params_, ring_, at_.stage));
            if constexpr (kBlockScales) scales.load(next, steps > 1);
            const int stage = at_.stage;
            at_.advance(ring_.stages);
            wgmmaWait<0>();
            fenceOperands(sums);
            if constexpr (Producer::kScalesRows) __syncwarp();
            releaseStage(stage);
            if constexpr (kPromotes) factors.promote(acc, sums);
        } while (--steps > 0);
#pragma unroll
        for (int i = 0; i < kWidth / 2 && !kPromotes; ++i) acc[i / 4][i % 4] = sums[i / 4][i % 4];
    }

    // The warpgroups take parts of 64 rows in turns. All the tile's gates have one scale, and so have its others.
    template <int kParts> INFINI_INLINE void multiplyWide(Accumulator (&acc)[2][16], const gemm::Tile &tile) {
        const int row = tile.first % 4 + 64 * warpgroup_ + threadIdx.x / 32 % 4 * 16 + ownRow();
        const float2 *next = scaleTable_;
        float ofPlaces[2] = {1, 1}, ofRows[2][2] = {{1, 1}, {1, 1}};
        const auto awaitScales = [&] {
            awaitStage();
            if constexpr (kBlockScales) {
                const float2 both = *next++;
                ofPlaces[0] = both.x, ofPlaces[1] = both.y;
                const float *own = Producer::scalesAt(params_, ring_, at_.stage) + row;
#pragma unroll
                for (int i = 0; i < 2 * kParts; ++i) ofRows[i / 2][i % 2] = own[i / 2 * 128 + i % 2 * 8];
            }
        };
        Accumulator sums[16] = {};
        int steps = tile.steps;
        // Carried from step to step, since working them out would delay each one's first wgmma.
        using Descriptors = SwizzledMatrix<kTilePlaces>::Descriptors;
        const U32 stride = U32(ring_.stageBytes) / 16;
        Descriptors weights{origin_ + at_.stage * stride};
        Descriptors rows{weights.ofStart + (kWeightStageBytes + 64 * warpgroup_ * kSwizzleBytes) / 16};
        awaitScales();
#pragma unroll 1
        do {
            const int stage = at_.stage;
#pragma unroll
            for (int part = 0; part < kParts; ++part) {
                fenceOperands(sums);
                wgmmaFence();
#pragma unroll
                for (int k = 0; k < Producer::kStepK; k += 32)
                    wgmma<F8, kTilePlaces>(sums, rows.at(128 * part, k / 2), weights.at(0, k / 2), k > 0);
                wgmmaCommit();
                float scales[4];
#pragma unroll
                for (int i = 0; i < 4; ++i) scales[i] = ofPlaces[i / 2] * ofRows[part][i % 2];
                // The next stage is awaited under the last wgmmas, since any delay before the first idles the cores.
                if (part == kParts - 1) {
                    at_.advance(ring_.stages);
                    const U32 moved = at_.stage == 0 ? stride * (1 - ring_.stages) : stride;
                    weights.ofStart += moved, rows.ofStart += moved;
                    releaseHeldStage();
                    if (steps > 1) awaitScales();
                }
                wgmmaWait<0>();
                fenceOperands(sums);
                if (part == kParts - 1) releaseStage(stage, steps > 1 || !storesByTma());
#pragma unroll
                for (int i = 0; i < 64; ++i) {
                    const int s = i / 16, j = i % 16 / 2 * 2 + s / 2, e = s % 2 * 2 + i % 2;
                    acc[part][j][e] = fmaf(sums[j][e], scales[s], acc[part][j][e]);
                }
            }
            if constexpr (kParts == 0) {
                releaseHeldStage();
                releaseStage(stage);
                at_.advance(ring_.stages);
                if (steps > 1) awaitStage();
            }
        } while (--steps > 0);
        if (kParts > 0) held_ = lastStage();
    }

    const Params &params_;
    const WgmmaParams &ring_;
    Producer &producer_;
    const int warpgroup_;
    const U32 origin_;
    RingPosition at_;
    int held_ = -1;
    const float2 *scaleTable_ = nullptr;
};

template <class X, class W, Mainloop kMainloop, bool kBlockScales, gemm::OutputForm kForm>
__global__ __launch_bounds__(kWgmmaThreads, 1) void wgmmaGemm(const __grid_constant__ WgmmaParams ring,
                                                              const __grid_constant__ Params params) {
    __shared__ Producer<X, W, kMainloop, kBlockScales> producer;
    static_assert(sizeof(producer) <= controlBytesOf(kMainloop));
    const bool isPair = params.tiling.schedule.cluster > 1;
    if (threadIdx.x == 96) prefetchTensorMap(ring.weights), prefetchTensorMap(ring.x);
    producer.reset(params);
    __syncthreads();
    if (isPair) clusterArriveRelaxed(), clusterWait();
    awaitPreviousKernel();

    const int warpgroup = uniform(threadIdx.x / kWarpgroupThreads);
    if (warpgroup == 0) {
        releaseRegisters<56>();
        producer.run(params, ring);
        __syncwarp();
    } else {
        claimRegisters<224>();
        Consumer<X, W, kMainloop, kBlockScales, kForm>(params, ring, producer, warpgroup - 1).run();
    }
    // Neither block may leave while the other still arrives on its barriers.
    if (isPair) clusterArriveRelaxed(), clusterWait();
}

} // namespace infini::scaled
