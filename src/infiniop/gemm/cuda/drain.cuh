// Takes a warpgroup's wgmma accumulators through shared memory to the epilogue, 32 rows by 64 places at a time.
#pragma once

#include "infiniop/devices/nvidia/cuda/wgmma.cuh"
#include "infiniop/gemm/cuda/output.cuh"

namespace infini::gemm {

// One for each warpgroup. The padding keeps the accumulators' stores free of bank conflicts.
template <bool kSwapped> struct alignas(16) Staging {
    static constexpr int kPitch = kSwapped ? 68 : 72;
    float rows[32][kPitch];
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
template <OutputForm kForm, class Half, int kParts, class TileTerms>
INFINI_INLINE void drainSwapped(const Accumulator (&acc)[kParts], const Output &output, const Tile &tile,
                                const TileTerms &terms, int place, Staging<true> &staging, int barrier) {
    static_assert(kParts % 4 == 0);
    const int thread = threadIdx.x % kWarpgroupThreads;
    volatile float *own = &staging.rows[ownColumn()][thread / 32 * 16 + ownRow()];
    const Output out = withForm<kForm, Half>(output);
    constexpr int kUnrolled = kForm != OutputForm::kAny ? kParts / 4 : 1;
    RowWriter<64> writer(out, terms, place, thread);
#pragma unroll kUnrolled
    for (int chunk = 0; chunk < kParts / 4; ++chunk) {
        if (32 * chunk >= tile.count) break;
        withConstant<kParts / 4>(chunk, [&](int c) {
#pragma unroll
            for (int i = 0; i < 16; ++i)
                own[(i / 4 * 8 + i % 2) * staging.kPitch + i % 4 / 2 * 8] = acc[4 * c + i / 4][i % 4];
        });
        namedBarrierSync(barrier, kWarpgroupThreads);
#pragma unroll
        for (int r = 0; r < 2; ++r)
            writer.read(r, staging.rows[16 * r + thread / 8], terms, tile, 32 * chunk + 16 * r + thread / 8);
        namedBarrierSync(barrier, kWarpgroupThreads);
        writer.write(out, tile);
    }
}

// For a result of 16 bits with no activation or residual. It is rounded first, which halves the bytes to transpose.
template <class Half, int kParts, class TileTerms>
INFINI_INLINE void drainRounded(const Accumulator (&acc)[kParts][16], const Output &out, const Tile &tile,
                                const TileTerms &terms, int row, int rowStep, Half *staging) {
    constexpr int kPitch = 64 + kPackSize<Half>;
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int chunk = 0; chunk < 2 * kParts; ++chunk) {
        const int part = chunk / 2, half = chunk % 2, first = row + part * rowStep;
        if (first >= tile.count) break;
        const float rowScales[] = {terms.rowScales[first + ownRow()], terms.rowScales[first + ownRow() + 8]};
#pragma unroll
        for (int column = 0; column < 64; column += 16) {
            Fragment rounded;
#pragma unroll
            for (int i = 0; i < 4; ++i) {
                const int place = 64 * half + column + i / 2 * 8;
                const Pack<float> two = loadAligned(&terms.places[place + ownColumn()].scale);
                const float *sums = acc[part][place / 8] + i % 2 * 2;
                rounded.parts[i] = narrowPair<Half>(fmaf(sums[0] * rowScales[i % 2], two[0], two[1]),
                                                    fmaf(sums[1] * rowScales[i % 2], two[2], two[3]));
            }
            storeFragment<false>(rounded, staging + lane % 16 * kPitch + column + lane / 16 * 8);
        }
        __syncwarp();
        const int n = tile.place + 64 * half + lane % 8 * 8;
        Pack<Half> packs[4];
        int rows[4];
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            packs[i] = loadAligned(staging + (4 * i + lane / 8) * kPitch + lane % 8 * 8);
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
                         const TileTerms &terms, int row, int rowStep, Staging<false> &staging) {
    const int warp = uniform(threadIdx.x % kWarpgroupThreads / 32), lane = threadIdx.x % 32;
    const Output out = withForm<kForm, Half>(output);
    if constexpr (kForm == OutputForm::kHalf) {
        drainRounded(acc, out, tile, terms, row + 16 * warp, rowStep, reinterpret_cast<Half *>(staging.rows[8 * warp]));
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
