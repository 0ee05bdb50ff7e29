// The second kernel of chunks.h. Each warp keeps 16 rows of a state in its accumulators through all of a request's
// chunks. Rows do not mix, and every GEMM takes its A from the result of the one before, so the warps share only their
// B operands. kWgmma chooses between TMA with wgmma, and cp.async with mma.sync.
#pragma once

#include "infiniop/devices/nvidia/cuda/tma.cuh"
#include "infiniop/devices/nvidia/cuda/wgmma.cuh"
#include "infiniop/recurrent/cuda/chunks.h"
#include "infiniop/recurrent/cuda/prelude.cuh"

namespace infini::recurrent {

// Starts acc = a @ b, or +=, from row `first` of b on. With Major::kK, b is transposed.
template <bool kWgmma, class T, Major kB, bool kAccumulates, int kTiles, int kSteps, int kRows>
INFINI_INLINE void startGemm(Accumulator (&acc)[kTiles], Fragment (&a)[kSteps], SwizzledMatrix<kRows> b,
                             int first = 0) {
    if constexpr (kWgmma) {
        const auto descriptors = b.descriptors();
        fenceOperands(acc);
        fenceOperands(a);
        wgmmaFence();
#pragma unroll
        for (int k = 0; k < kSteps; ++k) {
            const U64 part = kB == Major::kK ? descriptors.at(first, 16 * k) : descriptors.at(first + 16 * k, 0);
            wgmma<T, 8 * kTiles, kB>(acc, a[k], part, kAccumulates || k > 0);
        }
        wgmmaCommit();
    } else {
        const int lane = threadIdx.x % 32;
#pragma unroll
        for (int i = 0; i < 4 * kTiles && !kAccumulates; ++i) acc[i / 4][i % 4] = 0;
#pragma unroll
        for (int k = 0; k < kSteps; ++k) {
#pragma unroll
            for (int n = 0; n < kTiles; n += 2) {
                const Fragment parts = loadFragment<kB == Major::kMN>(
                    kB == Major::kK ? b.packAt(first + 8 * n + lane / 16 * 8 + lane % 8, 16 * k + (lane & 8))
                                    : b.packAt(first + 16 * k + lane % 16, 8 * n + lane / 16 * 8));
                multiplyAdd<T>(acc[n], a[k], parts.parts[0], parts.parts[1]);
                multiplyAdd<T>(acc[n + 1], a[k], parts.parts[2], parts.parts[3]);
            }
        }
    }
}

template <bool kWgmma, int kTiles, int kSteps>
INFINI_INLINE void finishGemm(Accumulator (&acc)[kTiles], Fragment (&a)[kSteps]) {
    if constexpr (kWgmma) {
        wgmmaWait<0>();
        fenceOperands(acc);
        fenceOperands(a);
    }
}

// What both roles of a block know.
template <Rule kRule, int kKeyDim, int kWarps, int kStages> struct ChunkBlock {
    static constexpr ChunkLayout layout() { return {kRule, kKeyDim}; }
    static constexpr int kRows = 16 * kWarps;
    Request request;
    int index, head, firstRow, chunks;

    static INFINI_INLINE ChunkBlock of(const Delta &p, const DeltaArgs &args) {
        const unsigned blocksPerHead = (p.valueDim + kRows - 1) / kRows, index = blockIdx.x / blocksPerHead / p.heads;
        const Request request = p.requests.at(args.indices, index);
        return {request, int(index), int(blockIdx.x / blocksPerHead % p.heads), int(blockIdx.x % blocksPerHead * kRows),
                uniform((request.length + kChunkTokens - 1) / kChunkTokens)};
    }

    static INFINI_INLINE char *stageOf(unsigned chunk) {
        extern __shared__ char chunkStages[];
        return chunkStages + -sharedAddressOf(chunkStages) % kSwizzlePeriod +
               chunk % kStages * layout().stageBytes(kWarps);
    }
    // In a stage. The values have a token in each row, and the outputs replace them.
    static INFINI_INLINE int offsetOfValues(int token, int row) {
        return layout().valueOffset() + (SwizzledMatrix<kChunkTokens>::offsetOf(token, row) ^ token % 8 * kPackBytes);
    }

    // A consumer warpgroup meets the producer before each chunk, when it has been loaded and the one before is done;
    // and after the last. Two of them meet it in turn, so that the GEMMs of one may run beside the rest of the other.
    static constexpr int kConsumers = kWarps / 4;
    static INFINI_INLINE void meet(int consumer) { namedBarrierSync(1 + consumer, 2 * kWarpgroupThreads); }
};

// The last warpgroup, which does all loads and stores of chunks.
template <class Block, class T, int kStages, bool kTma> class ChunkProducer {
public:
    INFINI_INLINE ChunkProducer(const Delta &p, const DeltaArgs &args, const Block &block, const Chunks &chunks,
                                Mbarrier *full)
        : p_(p), args_(args), block_(block), full_(full) {
        const I64 first = Chunks::firstOf(p.requests, block.index, block.request.first);
        operandPitch_ = I64(p.heads / p.group) * kOperandBytes;
        operands_ = chunks.operands + first * operandPitch_ + I64(block.head / p.group) * kOperandBytes;
        terms_ = chunks.terms + (first * p.heads + block.head) * kTermBytes;
        v_ = static_cast<const T *>(args.v) + firstPackOf(p.v);
        out_ = static_cast<T *>(args.out) + firstPackOf(p.out);
    }

    INFINI_INLINE void run() {
        if (!block_.request.hasState) {
#pragma unroll 1
            for (int chunk = 0; chunk < block_.chunks; ++chunk) store(chunk, false);
            return;
        }
#pragma unroll 1
        for (int chunk = 1 - kStages; chunk <= block_.chunks; ++chunk) {
            if (chunk >= 0) {
                awaitCopyGroups<kStages - 2>();
                if (kTma && chunk < block_.chunks) full_[U32(chunk) % kStages].await(U32(chunk) / kStages);
#pragma unroll
                for (int consumer = 0; consumer < Block::kConsumers; ++consumer) Block::meet(consumer);
            }
            if (chunk > 0) store(chunk - 1, true);
            if (chunk + kStages - 1 < block_.chunks) startLoading(chunk + kStages - 1);
            endCopyGroup();
        }
    }

private:
    static constexpr int kOperandBytes = Block::layout().operandBytes(), kTermBytes = Block::layout().termBytes();

    static INFINI_INLINE int thread() { return threadIdx.x % kWarpgroupThreads; }

    // A thread has the same pack of every few tokens' values and outputs.
    static constexpr int kPacks = Block::kRows / kPackSize<T>, kApart = kWarpgroupThreads / kPacks;
    static INFINI_INLINE int row() { return thread() % kPacks * kPackSize<T>; }
    static INFINI_INLINE int token() { return thread() / kPacks; }
    INFINI_INLINE I64 firstPackOf(const Strides &strides) const {
        return strides.of(block_.request, token(), block_.head) + block_.firstRow + row();
    }

    // Calls visit(in shared memory, in the tensor, exists) for a chunk's packs, and moves `pack` on to the next chunk.
    template <class Element, class Visit>
    INFINI_INLINE void forEachPack(int chunk, Element *&pack, I64 stride, Visit visit) const {
        const int left =
            block_.firstRow + row() < p_.valueDim ? block_.request.length - chunk * kChunkTokens - token() : 0;
        char *shared = Block::stageOf(chunk) + Block::offsetOfValues(token(), row());
#pragma unroll
        for (int i = 0; i < kChunkTokens; i += kApart, pack += kApart * stride)
            visit(reinterpret_cast<T *>(shared + i * kSwizzleBytes), pack, i < left);
    }

    template <int kBytes> static INFINI_INLINE void startCopying(char *shared, const char *global) {
#pragma unroll
        for (int first = 0; first < kBytes; first += kWarpgroupThreads * kPackBytes) {
            const int at = first + thread() * kPackBytes;
            if (at < kBytes) startCopyToShared(shared + at, global + at);
        }
    }

    // This and store() take the chunks in order.
    INFINI_INLINE void startLoading(int chunk) {
        char *stage = Block::stageOf(chunk);
        if constexpr (!kTma) {
            startCopying<kOperandBytes>(stage, operands_);
            startCopying<kTermBytes>(stage + kOperandBytes, terms_);
        } else if (thread() == 0) {
            Mbarrier &full = full_[U32(chunk) % kStages];
            full.arriveAndExpect(kOperandBytes + kTermBytes);
            tmaLoadBytes(stage, operands_, kOperandBytes, full);
            tmaLoadBytes(stage + kOperandBytes, terms_, kTermBytes, full);
        }
        operands_ += operandPitch_, terms_ += I64(p_.heads) * kTermBytes;
        forEachPack(chunk, v_, p_.v.token, [&](T *shared, const T *global, bool exists) {
            startCopyToShared(shared, exists ? global : args_.v, exists);
        });
    }

    INFINI_INLINE void store(int chunk, bool hasOutputs) {
        forEachPack(chunk, out_, p_.out.token, [&](const T *shared, T *global, bool exists) {
            const Pack<T> pack = hasOutputs ? loadAligned(shared) : Pack<T>{};
            if (exists) storeAligned(pack, global);
        });
    }

    const Delta &p_;
    const DeltaArgs &args_;
    const Block &block_;
    Mbarrier *full_;
    I64 operandPitch_;
    const char *operands_, *terms_; // Of the next chunk, as are these:
    const T *v_;
    T *out_;
};

// The other warps. S is the type of the stored states.
template <class Block, class T, class S, bool kWgmma> class ChunkConsumer {
public:
    INFINI_INLINE ChunkConsumer(const Delta &p, const Block &block) : p_(p), block_(block) {}

    INFINI_INLINE void run(const DeltaArgs &args) {
        if (!uniform(block_.request.hasState)) return;
        const S *initial = static_cast<const S *>(args.initial) + p_.initial.of(block_.request.read, block_.head);
        forEachPair(initial, p_.initial, [&](const S *stored, bool /*isPair*/, float &first, float &second) {
            first = widen(stored[0]), second = widen(stored[p_.initial.column]);
        });
#pragma unroll 1
        for (int chunk = 0; chunk < block_.chunks; ++chunk) advance(Block::stageOf(chunk));
        meet();
        S *final = static_cast<S *>(args.final) + p_.final.of(block_.request.write, block_.head);
        forEachPair(final, p_.final, [&](S *stored, bool isPair, float first, float second) {
            if (isPair) {
                *reinterpret_cast<StatePair *>(stored) = {narrow<S>(first), narrow<S>(second)};
            } else {
                stored[0] = narrow<S>(first), stored[p_.final.column] = narrow<S>(second);
            }
        });
    }

private:
    static constexpr int kKeyDim = Block::layout().keyDim, kTokenTiles = kChunkTokens / 8;
    static constexpr bool kDecaysChannels = Block::layout().decaysChannels();
    struct alignas(2 * sizeof(S)) StatePair {
        S first, second;
    };

    static INFINI_INLINE void meet() { Block::meet(Block::kConsumers > 1 ? threadIdx.x / kWarpgroupThreads : 0); }
    static INFINI_INLINE int firstRowOfWarp() { return threadIdx.x / 32 * 16; }
    // What the lane names to ldmatrix and stmatrix, for half of the tokens of the warp's rows.
    static INFINI_INLINE char *fragmentRow(char *stage, int half) {
        const int lane = threadIdx.x % 32;
        return stage + Block::offsetOfValues(lane / 16 * 8 + lane % 8, firstRowOfWarp() + (lane & 8)) +
               half * 16 * kSwizzleBytes;
    }

    template <class Stored, class Visit>
    INFINI_INLINE void forEachPair(Stored *stored, const StateStrides &strides, Visit visit) {
#pragma unroll
        for (int r = 0; r < 2; ++r) {
            const int row = block_.firstRow + firstRowOfWarp() + ownRow() + 8 * r;
            Stored *pair = stored + strides.of(0, 0, row, ownColumn());
            const bool isPair = strides.column == 1 && reinterpret_cast<U64>(pair) % sizeof(StatePair) == 0;
#pragma unroll
            for (int n = 0; n < kKeyDim / 8; ++n, pair += 8 * strides.column) {
                if (row < p_.valueDim && 8 * n < p_.keyDim) visit(pair, isPair, state_[n][2 * r], state_[n][2 * r + 1]);
            }
        }
    }

    static INFINI_INLINE void stageOutputs(const Accumulator *outputs, char *stage) {
        if constexpr (kWgmma) {
#pragma unroll
            for (int half = 0; half < 2; ++half)
                storeFragment<true>(fragmentOf<T>(outputs[2 * half], outputs[2 * half + 1]), fragmentRow(stage, half));
        } else {
            __syncwarp();
#pragma unroll
            for (int i = 0; i < 4 * kTokenTiles; ++i) {
                char *pack = stage + Block::offsetOfValues(ownColumn() + i % 2, firstRowOfWarp() + i % 4 / 2 * 8) +
                             i / 4 * 8 * kSwizzleBytes;
                reinterpret_cast<T *>(pack)[ownRow()] = narrow<T>(outputs[i / 4][i % 4]);
            }
        }
    }

    // What does not depend on a wgmma is done while it runs.
    INFINI_INLINE void advance(char *stage) {
        const SwizzledMatrix<Block::layout().operandRows()> operands{stage};
        const SwizzledMatrix<kChunkTokens> coefficients{stage + Block::layout().operandBytes()};
        const float *decays = reinterpret_cast<const float *>(coefficients.data + ChunkLayout::kCoefficientBytes);
        const auto decayOfTile = [&](int n) { return *reinterpret_cast<const float2 *>(decays + 8 * n + ownColumn()); };

        Fragment rounded[kKeyDim / 16];
#pragma unroll
        for (int k = 0; k < kKeyDim / 16; ++k) rounded[k] = fragmentOf<T>(state_[2 * k], state_[2 * k + 1]);
        meet();
        const Fragment values[2] = {loadFragment<true>(fragmentRow(stage, 0)),
                                    loadFragment<true>(fragmentRow(stage, 1))};
        const float last = decays[kChunkTokens - 1];
        Accumulator acc[2 * kTokenTiles]; // For the keys and then the updates; and for the queries and the outputs.
        startGemm<kWgmma, T, Major::kK, false>(acc, rounded, operands);
        float2 ofTokens[kTokenTiles];
#pragma unroll
        for (int n = 0; n < kTokenTiles; ++n) ofTokens[n] = kDecaysChannels ? float2{1, 1} : decayOfTile(n);
#pragma unroll
        for (int n = 0; n < kKeyDim / 8; ++n) {
            const float2 decay = kDecaysChannels ? decayOfTile(n) : float2{last, last};
#pragma unroll
            for (int i = 0; i < 4; ++i) state_[n][i] *= i % 2 == 0 ? decay.x : decay.y;
        }
        if constexpr (kWgmma) fenceOperands(state_);
        finishGemm<kWgmma>(acc, rounded);

        Fragment residuals[2];
#pragma unroll
        for (int half = 0; half < 2; ++half) {
            const U32(&words)[4] = values[half].parts;
            const Pack<T> pack{{words[0], words[1], words[2], words[3]}};
            Accumulator residual[2];
#pragma unroll
            for (int i = 0; i < 8; ++i) {
                const int n = 2 * half + i / 4;
                const float decay = i % 2 == 0 ? ofTokens[n].x : ofTokens[n].y;
                residual[i / 4][i % 4] = recalls(Block::layout().rule) ? fmaf(-decay, acc[n][i % 4], pack[i]) : pack[i];
                acc[n][i % 4] = 0;
                acc[kTokenTiles + n][i % 4] *= decay * p_.scale;
            }
            residuals[half] = fragmentOf<T>(residual[0], residual[1]);
        }
        startGemm<kWgmma, T, Major::kMN, true>(acc, residuals, coefficients);
        finishGemm<kWgmma>(acc, residuals);

        Fragment updates[2] = {fragmentOf<T>(acc[0], acc[1]), fragmentOf<T>(acc[2], acc[3])};
        startGemm<kWgmma, T, Major::kMN, true>(state_, updates, operands, kDecaysChannels ? 2 * kChunkTokens : 0);
        stageOutputs(acc + kTokenTiles, stage);
        finishGemm<kWgmma>(state_, updates);
    }

    const Delta &p_;
    const Block &block_;
    Accumulator state_[kKeyDim / 8] = {};
};

template <Rule kRule, class T, class S, int kKeyDim, int kWarps, int kStages, bool kWgmma>
__global__ __launch_bounds__(32 * kWarps + kWarpgroupThreads, 1) void scanChunks(const __grid_constant__ Delta p,
                                                                                 const __grid_constant__ DeltaArgs args,
                                                                                 const Chunks chunks) {
    using Block = ChunkBlock<kRule, kKeyDim, kWarps, kStages>;
    __shared__ Mbarrier full[kStages];
    if constexpr (kWgmma) {
        if (threadIdx.x < kStages) full[threadIdx.x].reset(1);
        fenceAsyncProxy();
        __syncthreads();
    }
    awaitPreviousKernel();
    const Block block = Block::of(p, args);
    if (uniform(threadIdx.x / 32) < kWarps) {
        ChunkConsumer<Block, T, S, kWgmma>(p, block).run(args);
    } else {
        ChunkProducer<Block, T, kStages, kWgmma>(p, args, block, chunks, full).run();
    }
}

} // namespace infini::recurrent
