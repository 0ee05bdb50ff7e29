// MXFP4 as checkpoints store it, as a source of the mixed-input GEMM. A lane decodes a word of 8 neighbouring k as it
// is, so x comes in the order that mixed::Staging calls interleaved.
#pragma once

#include "infiniop/gemm/mixed/cuda/gemm.cuh"
#include "infiniop/gemm/packed/format-device.h"

namespace infini::packed {

// A stage has [panels][turns][columns] of a chunk's codes, swizzled in 64 bytes. Then come two words for each of those
// columns: the ones that its four scales lie in.
template <bool kTma> struct Mxfp4Source {
    static constexpr int kBlocks = mixed::kChunk / 32;
    static constexpr mixed::Encoding kEncoding{mixed::Code::kF4, mixed::Scale::kE8M0, mixed::Offset::kNone, kBlocks};
    static constexpr bool kIsRepacked = false;
    static constexpr int kExtraArrivals = kTma ? mixed::kProducerWarps : 0;
    using ColumnScale = float;

    static constexpr int kLineBytes = kBlocks * kPackBytes;
    static constexpr int kCodeBytes = mixed::kPanel * kLineBytes, kScaleBytes = mixed::kPanel * 8;

    static INFINI_INLINE int placeOf(int column, int block) {
        return column * kLineBytes + (block ^ column / 2 % 4) * kPackBytes;
    }
    // The first column of one of the tile's panels, counting through the stack.
    static INFINI_INLINE int lineOf(const mixed::Params &params, const mixed::Tile &tile, int panel) {
        return tile.group * params.extents.columns + params.panelOf(mixed::firstPanelOf(tile) + panel) * mixed::kPanel;
    }

    static INFINI_INLINE int biasPlaceOf(int n) { return n; }
    static INFINI_INLINE float columnScaleAt(const mixed::Params & /*params*/, int /*matrix*/, int /*n*/) { return 1; }

    // Each warp has every fourth panel, and each lane a column of it.
    class Loader {
    public:
        INFINI_INLINE Loader(const mixed::Params &params, const mixed::Tile &tile)
            : params_(params), first_(mixed::kProducerWarps - 1 - uniform(threadIdx.x / 32)),
              line_(lineOf(params, tile, first_)) {
            const auto ownOf = [&](int panels) {
                return (panels + mixed::kProducerWarps - 1 - first_) / mixed::kProducerWarps;
            };
            const int columns = params.extents.columns - tile.place - int(threadIdx.x % 32);
            panels_ = ownOf(mixed::panelsOf(params, tile));
            columns_ = ownOf(min(params.blocking.across, (columns + mixed::kPanel - 1) / mixed::kPanel));
            block_ = I64(line_ + threadIdx.x % 32) * params.extents.groups;
            endsInWord_ = (unsigned(params.extents.columns) * params.extents.groups) % 4 != 0 &&
                          tile.place + params.blocking.across * mixed::kPanel >= params.extents.columns;
        }

        INFINI_INLINE void prefetch() const {}

        INFINI_INLINE void load(int chunk, int chunks, char *shared, Mbarrier &full) const {
            const auto *const codes = static_cast<const char *>(params_.weights.codes);
            const auto *const scales = static_cast<const char *>(params_.weights.scales);
            const bool isAligned = misalignmentOf(codes) == 0 && misalignmentOf(scales) % 4 == 0 && !endsInWord_;
            const int turns = params_.blocking.turns, lane = threadIdx.x % 32;
            const int lineStep = params_.panelOf(mixed::kProducerWarps) * mixed::kPanel;
            if constexpr (kTma) {
                if (isElected()) {
                    full.arriveAndExpect(isAligned ? panels_ * chunks * kCodeBytes : 0);
#pragma unroll 1
                    for (int turn = 0; turn < chunks && isAligned; ++turn) {
#pragma unroll 1
                        for (int i = 0; i < panels_; ++i)
                            tmaLoad(shared + ((first_ + i * mixed::kProducerWarps) * turns + turn) * kCodeBytes,
                                    params_.map, (chunk + turn) * kLineBytes, line_ + i * lineStep, 0, 0, full);
                    }
                }
            }
            const I64 blockStep = I64(lineStep) * params_.extents.groups;
            const int shift = int(block_ & 3);
#pragma unroll 1
            for (int turn = 0; turn < chunks; ++turn) {
                const int top = (chunk + turn) * kBlocks, blocks = min(kBlocks, params_.extents.groups - top);
                const int slot = first_ * turns + turn, slotStep = mixed::kProducerWarps * turns;
                char *words = shared + params_.blocking.warps() * kCodeBytes + slot * kScaleBytes + 8 * lane;
                const char *source = scales + (block_ + top - shift);
#pragma unroll 1
                for (int i = 0; i < columns_ && isAligned; ++i, words += slotStep * kScaleBytes, source += blockStep) {
                    startWordCopyToShared(words, source, min(shift + blocks, 4));
                    if (shift + blocks > 4) startWordCopyToShared(words + 4, source + 4, shift + blocks - 4);
                }
                if (kTma && isAligned) continue;
#pragma unroll 1
                for (int i = 0; i < columns_; ++i) {
#pragma unroll 1
                    for (int block = 0; block < blocks; ++block) {
                        char *const pack = shared + (slot + i * slotStep) * kCodeBytes + placeOf(lane, block);
                        const I64 at = block_ + i * blockStep + top + block;
                        if (isAligned) {
                            startCopyToShared(pack, codes + at * kPackBytes);
                            continue;
                        }
                        *reinterpret_cast<Pack<U8> *>(pack) =
                            Pack<U8>::from([&](int b) { return U8(codes[at * kPackBytes + b]); });
                        words[i * slotStep * kScaleBytes + shift + block] = scales[at];
                    }
                }
            }
            if (!isAligned) __threadfence_block();
        }

    private:
        const mixed::Params &params_;
        int first_, line_, panels_, columns_;
        I64 block_;       // The first of the lane's first column
        bool endsInWord_; // Whether the tile's last word of scales reaches beyond them.
    };

    class Reader {
    public:
        // Columns that are 8 apart have their scales at the same place in a word.
        INFINI_INLINE Reader(const mixed::Params &params, const mixed::Tile &tile, mixed::Seat seat)
            : blocks_(params.extents.groups),
              columns_(params.extents.columns - tile.place - seat.panel * mixed::kPanel - ownRow()),
              shift_(8 * (unsigned(lineOf(params, tile, seat.panel) + ownRow()) * blocks_ & 3)) {
            const int slot = seat.panel * params.blocking.turns + seat.turn;
            codesAt_ = slot * kCodeBytes + placeOf(threadIdx.x % 32, 0);
            scalesAt_ = params.blocking.warps() * kCodeBytes + slot * kScaleBytes + 8 * ownRow();
        }

        // Beyond K and N the scales become the smallest, since what multiplies zeros must be finite.
        INFINI_INLINE void open(const char *shared, int chunk) {
            shared_ = shared;
            const U32 present = ~0U >> 8 * max(kBlocks * (chunk + 1) - blocks_, 0);
            U32 ofColumns[4], ofPairs[4];
#pragma unroll
            for (int c = 0; c < 4; ++c) {
                const uint2 words = reinterpret_cast<const uint2 *>(shared + scalesAt_)[8 * c];
                ofColumns[c] = 8 * c < columns_ ? __funnelshift_r(words.x, words.y, shift_) & present : 0;
            }
#pragma unroll
            for (int i = 0; i < 4; ++i)
                ofPairs[i] = __byte_perm(ofColumns[i & 2], ofColumns[i | 1], i % 2 == 0 ? 0x5140 : 0x7362);
#pragma unroll
            for (int i = 0; i < 4; ++i)
                scales_[i] = __byte_perm(ofPairs[i / 2], ofPairs[i / 2 + 2], i % 2 == 0 ? 0x5410 : 0x7632);
        }

        INFINI_INLINE bool hasLargeScales() const {
            return ((scales_[0] | scales_[1] | scales_[2] | scales_[3]) & 0x80808080) != 0;
        }

        INFINI_INLINE mixed::Codes<mixed::Code::kF4> codesAt(int j) const {
            const Fragment words = loadFragment<false>(shared_ + (codesAt_ ^ j * kPackBytes));
            return {{words.parts[0], words.parts[1], words.parts[2], words.parts[3]}};
        }

        INFINI_INLINE mixed::Terms termsAt(int span) const {
            mixed::Terms terms{};
            terms.exponents = scales_[span];
#pragma unroll
            for (int c = 0; c < 4; ++c) terms.scales[c] = scaleOfMxfp4(__byte_perm(terms.exponents, 0, 0x4440 + c));
            return terms;
        }

    private:
        int blocks_, columns_, shift_, codesAt_, scalesAt_;
        const char *shared_;
        U32 scales_[kBlocks]; // Each has a byte for each of the lane's columns.
    };
};

} // namespace infini::packed
