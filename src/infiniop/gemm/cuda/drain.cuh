// Takes a warpgroup's wgmma accumulators through shared memory to the epilogue, 32 rows by 64 places at a time.
#pragma once

#include "infiniop/devices/nvidia/cuda/tma.cuh"
#include "infiniop/devices/nvidia/cuda/wgmma.cuh"
#include "infiniop/gemm/cuda/output.cuh"

namespace infini::gemm {

// One for each warpgroup. The padding keeps the accumulators' stores free of bank conflicts.
template <bool kSwapped, int kRows = 32> struct alignas(16) Staging {
    static constexpr int kPitch = kSwapped ? 68 : 72;
    float rows[kRows][kPitch];
};

// Calls visit(i) with i as a constant, so that a rolled loop can name registers.
template <int kCount, class Visit> INFINI_INLINE void withConstant(int i, Visit visit) {
#pragma unroll
    for (int constant = 0; constant < kCount; ++constant) {
        if (i == constant) {
            visit(constant);
            asm volatile("" ::: "memory");
        }
    }
}

// A copy, of which the compiler knows all that the form tells.
template <OutputForm kForm, class Half> INFINI_INLINE Output withForm(Output out) {
    if constexpr (kForm != OutputForm::kAny) {
        out.hasQuads = true;
        out.type = kForm == OutputForm::kF32 ? Element::kF32 : kSame<Half, F16> ? Element::kF16 : Element::kBF16;
        out.activation.kind = kForm == OutputForm::kSwiglu ? Activation::kSwiglu : Activation::kNone;
        out.hasResidual = kForm == OutputForm::kResidual;
    }
    return out;
}

// With swapped operands: the accumulators' 64 rows are the tile's places from `place` on, and their columns its rows.
// The two halves of the staging may lie apart.
template <OutputForm kForm, class Half, int kParts, class TileTerms>
INFINI_INLINE void drainSwapped(const Accumulator (&acc)[kParts], const Output &output, const Tile &tile,
                                const TileTerms &terms, int place, Staging<true, 16> *const (&halves)[2], int barrier) {
    static_assert(kParts % 4 == 0);
    const int thread = threadIdx.x % kWarpgroupThreads;
    const Output out = withForm<kForm, Half>(output);
    constexpr int kUnrolled = kForm != OutputForm::kAny ? kParts / 4 : 1;
    RowWriter<64> writer(out, terms, place, thread);
#pragma unroll kUnrolled
    for (int chunk = 0; chunk < kParts / 4; ++chunk) {
        if (32 * chunk >= tile.count) break;
        withConstant<kParts / 4>(chunk, [&](int c) {
#pragma unroll
            for (int i = 0; i < 16; ++i) {
                volatile float *own = &halves[i / 8]->rows[ownColumn()][thread / 32 * 16 + ownRow()];
                own[(i / 4 % 2 * 8 + i % 2) * Staging<true>::kPitch + i % 4 / 2 * 8] = acc[4 * c + i / 4][i % 4];
            }
        });
        namedBarrierSync(barrier, kWarpgroupThreads);
#pragma unroll
        for (int r = 0; r < 2; ++r)
            writer.read(r, halves[r]->rows[thread / 8], terms, tile, 32 * chunk + 16 * r + thread / 8);
        namedBarrierSync(barrier, kWarpgroupThreads);
        writer.write(out, tile);
    }
}

// The same for kHalf and kSwiglu, whose results are finished in registers: a lane has a gate and its up projection.
// Chunks of a pack for each thread pass through two buffers in turns.
template <OutputForm kForm, class Half, bool kScalesRows, int kParts, class TileTerms>
INFINI_INLINE void drainSwappedRounded(const Accumulator (&acc)[kParts], const Output &out, const Tile &tile,
                                       const TileTerms &terms, int place, Pack<Half> *staging, int barrier) {
    constexpr bool kIsGated = kForm == OutputForm::kSwiglu;
    constexpr int kPacksPerRow = kIsGated ? 4 : 8, kChunkRows = kWarpgroupThreads / kPacksPerRow;
    const int thread = threadIdx.x % kWarpgroupThreads, warp = thread / 32, lane = thread % 32;
    const auto packAt = [&](int row, int pack) {
        return staging + row * kPacksPerRow + (pack ^ row * kPacksPerRow / 8 % kPacksPerRow);
    };
    Pack<Half> *const written =
        kIsGated ? packAt(lane, warp) : packAt(lane / 16 * 8 + lane % 8, 2 * warp + lane / 8 % 2);
    const int ownLine = thread / kPacksPerRow;
    const Pack<Half> *const read = packAt(ownLine, thread % kPacksPerRow);
    const int n = (tile.place + place) / (kIsGated ? 2 : 1) + thread % kPacksPerRow * kPackSize<Half>;
    const Epilogue ofPlaces[] = {terms.places[place + 16 * warp + ownRow()],
                                 terms.places[place + 16 * warp + ownRow() + 8]};
#pragma unroll
    for (int first = 0; first < 8 * kParts; first += kChunkRows) {
        if (first >= tile.count) break;
        float values[2][kChunkRows / 4];
#pragma unroll
        for (int i = 0; i < kChunkRows / 2; ++i) {
            const int part = i / 4, half = i / 2 % 2, odd = i % 2;
            float sum = acc[first / 8 + part][i % 4];
            if constexpr (kScalesRows) sum *= terms.rowScales[first + 8 * part + ownColumn() + odd];
            values[half][2 * part + odd] = fmaf(sum, ofPlaces[half].scale, ofPlaces[half].bias);
        }
        if constexpr (kIsGated) activate({Activation::kSwiglu}, values[0], values[1]);
        Fragment rounded;
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            const float *two = kIsGated ? values[0] + 2 * i : values[i % 2] + i / 2 * 2;
            rounded.parts[i] = narrowPair<Half>(two[0], two[1]);
        }
        const int buffer = first / kChunkRows % 2 * kWarpgroupThreads;
        storeFragment<true>(rounded, written + buffer);
        const int row = terms.yRows[first + ownLine];
        namedBarrierSync(barrier, kWarpgroupThreads);
        storeIf(first + ownLine < tile.count && n < out.columns, read[buffer],
                static_cast<Half *>(out.y) + n + row * out.pitch);
    }
    namedBarrierSync(barrier, kWarpgroupThreads);
}

// A multiprocessor needs over a microsecond to write a tile, which TMA can do during the next one's mainloop.
struct TmaStores {
    const TensorMap *map; // Of y, in boxes of a warp's 16 rows by 64. If it is null, the threads store.
    char *spare;          // A swizzled tile with a row for each of the tile's, which the stores may go on reading.

    // By a whole warp, once it has written the box.
    INFINI_INLINE void start(const char *box, int n, int row) const {
        fenceAsyncProxy();
        __syncwarp();
        asm volatile(
            "{ .reg .pred p; setp.eq.u32 p, %4, 0; @p cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%0, {%2, %3, 0, 0}], [%1]; cp.async.bulk.commit_group; }" ::
                "l"(map),
            "r"(sharedAddressOf(box)), "r"(n), "r"(row), "r"(threadIdx.x % 32)
            : "memory");
    }
    // Until all but the warp's last kPending have read their boxes.
    template <int kPending> static INFINI_INLINE void await() {
        asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(kPending) : "memory");
        __syncwarp();
    }
};

// For a result of 16 bits with no activation or residual. It is rounded first, which halves the bytes to transpose.
// `staging` is a swizzled box.
template <class Half, bool kHasTerms, int kParts, class TileTerms>
INFINI_INLINE void drainRounded(const Accumulator (&acc)[kParts][16], const Output &out, const Tile &tile,
                                const TileTerms &terms, int row, int rowStep, char *staging, const TmaStores &stores) {
    static_assert(kParts == 2);
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int chunk = 0; chunk < 2 * kParts; ++chunk) {
        const int part = chunk / 2, half = chunk % 2, first = row + part * rowStep;
        const bool isSpare = stores.map != nullptr && (chunk == 1 || chunk == 2);
        const SwizzledMatrix<16> box{isSpare ? stores.spare + first * kSwizzleBytes : staging};
        if (first >= tile.count) break;
        if (chunk == 3) TmaStores::await<2>();
        const float rowScales[] = {terms.rowScales[first + ownRow()], terms.rowScales[first + ownRow() + 8]};
#pragma unroll
        for (int column = 0; column < 64; column += 16) {
            Fragment rounded;
#pragma unroll
            for (int i = 0; i < 4; ++i) {
                const int place = 64 * half + column + i / 2 * 8;
                const Pack<float> two = loadAligned(&terms.places[place + ownColumn()].scale);
                const float *sums = acc[part][place / 8] + i % 2 * 2;
                rounded.parts[i] = !kHasTerms ? narrowPair<Half>(sums[0], sums[1])
                                              : narrowPair<Half>(fmaf(sums[0] * rowScales[i % 2], two[0], two[1]),
                                                                 fmaf(sums[1] * rowScales[i % 2], two[2], two[3]));
            }
            storeFragment<false>(rounded, box.packAt(lane % 16, column + lane / 16 * 8));
        }
        if (stores.map != nullptr) {
            stores.start(box.data, tile.place + 64 * half, tile.first + first);
            continue;
        }
        __syncwarp();
        const int n = tile.place + 64 * half + lane % 8 * 8;
        Pack<Half> packs[4];
        int rows[4];
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            packs[i] = loadAligned(reinterpret_cast<const Half *>(box.packAt(4 * i + lane / 8, lane % 8 * 8)));
            rows[i] = terms.yRows[first + 4 * i + lane / 8];
        }
        __syncwarp();
#pragma unroll
        for (int i = 0; i < 4; ++i)
            storeIf(first + 4 * i + lane / 8 < tile.count && n < out.columns, packs[i],
                    static_cast<Half *>(out.y) + n + rows[i] * out.pitch);
    }
}

// The accumulators' columns are 128 places, and part p has the 64 rows from row + p * rowStep on.
template <OutputForm kForm, class Half, int kParts, class TileTerms>
INFINI_INLINE void drain(const Accumulator (&acc)[kParts][16], const Output &output, const Tile &tile,
                         const TileTerms &terms, bool hasTerms, int row, int rowStep, Staging<false> &staging,
                         const TmaStores &stores) {
    const int warp = uniform(threadIdx.x % kWarpgroupThreads / 32), lane = threadIdx.x % 32;
    const Output out = withForm<kForm, Half>(output);
    if constexpr (kForm == OutputForm::kHalf) {
        static_assert(sizeof(staging) >= 64 * kSwizzleBytes + kSwizzlePeriod);
        char *const boxes = reinterpret_cast<char *>(&staging) + -sharedAddressOf(&staging) % kSwizzlePeriod;
        char *const box = boxes + 16 * warp * kSwizzleBytes;
        if (hasTerms) return drainRounded<Half, true>(acc, out, tile, terms, row + 16 * warp, rowStep, box, stores);
        drainRounded<Half, false>(acc, out, tile, terms, row + 16 * warp, rowStep, box, stores);
    } else {
        constexpr int kUnrolled = kForm != OutputForm::kAny ? 2 * kParts : 1;
#pragma unroll kUnrolled
        for (int half = 0; half < 2; ++half) {
            RowWriter<64> writer(out, terms, 64 * half, lane);
#pragma unroll kUnrolled
            for (int chunk = 0; chunk < 2 * kParts; ++chunk) {
                const int first = row + chunk / 2 * rowStep + 16 * warp + chunk % 2 * 8;
                if (first >= tile.count) break;
                const U32 own = sharedAddressOf(&staging.rows[8 * warp + ownRow()][ownColumn()]);
                withConstant<4 * kParts>(2 * chunk + half, [&](int c) {
#pragma unroll
                    for (int i = 0; i < 8; ++i) {
                        const float *two = acc[c / 4][c % 2 * 8 + i] + c / 2 % 2 * 2;
                        asm volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"(own + 32 * i), "f"(two[0]), "f"(two[1])
                                     : "memory");
                    }
                });
                __syncwarp();
#pragma unroll
                for (int r = 0; r < 2; ++r)
                    writer.read(r, staging.rows[8 * warp + 4 * r + lane / 8], terms, tile, first + 4 * r + lane / 8);
                __syncwarp();
                writer.write(out, tile);
            }
        }
    }
}

} // namespace infini::gemm
