#include "infiniop/attention/sparse/cpu/kernels.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/attention/sparse/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "infiniop/attention/cache/cpu/encode-inl.h"
#include "infiniop/attention/cpu/f8-inl.h"
#include "infiniop/devices/cpu/padded-inl.h"
#include "infiniop/devices/cpu/panel-inl.h"
#include "infiniop/devices/cpu/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using namespace sparse;
using V = Vec<float>;

// As decodeF8() of kHeadDim codes, times a scale.
HWY_INLINE void decodeHead(float *values, const uint8_t *codes, float scale) {
    for (int i = 0; i < kHeadDim; i += V::kLanes)
        storeVec(loadVec<V>(reinterpret_cast<const E4M3 *>(codes) + i) * V(scale), values + i);
}

// Passes over NaN, as the GPU does.
HWY_INLINE float largestOf(const float *values, int count) {
    V largest(0);
    for (int i = 0; i < count; i += V::kLanes)
        largest = select(abs(loadVec<V>(values + i)) > largest, abs(loadVec<V>(values + i)), largest);
    return firstLane(maxOfLanes(largest));
}

HWY_INLINE float inverseDeviation(const float *values, int count, float epsilon) {
    return 1 / std::sqrt(sumOfLines(
                             count, [](V x) HWY_ATTR { return x * x; }, values) /
                             static_cast<float>(count) +
                         epsilon);
}

void quantiseRow(const IndexerRows &p, const IndexerRows::Args &args, const Converter &data, int64_t token, int head) {
    const IndexerRows::Target target = p.targetOf(args, token, head);
    if (target.codes == nullptr) return;
    HWY_ALIGN float x[IndexerRows::kWidest + V::kLanes], factors[kHeadDim], terms[kHeadDim];
    float weight = 1;
    std::fill_n(x + p.headDim, V::kLanes, 0.0F);
    if (head < p.heads) {
        data.widen(x, args.q, (token * p.heads + head) * p.headDim, p.headDim);
        data.widen(&weight, args.weights, p.weightOf(token, head), 1);
        if (p.weightsScale != 1) data.round(&(weight *= p.weightsScale), 1);
    } else {
        data.widen(x, args.weights, p.keyOf(token), kHeadDim);
        data.widen(factors, args.normWeight, 0, kHeadDim);
        data.widen(terms, args.normBias, 0, kHeadDim);
        const V mean(sumOfLines(
                         kHeadDim, [](V value) HWY_ATTR { return value; }, x) /
                     kHeadDim);
        mapLines(
            x, kHeadDim, [&](V value) HWY_ATTR { return value - mean; }, x);
        const V factor(inverseDeviation(x, kHeadDim, p.epsilon));
        mapLines(
            x, kHeadDim, [&](V value, V scale, V bias) HWY_ATTR { return fma(value * factor, scale, bias); }, x,
            factors, terms);
    }
    if (p.rotated > 0) {
        data.widen(factors, args.table, p.anglesOf(args, token), p.rotated);
#pragma omp simd
        for (int i = 0; i < p.rotated / 2; ++i) {
            const float even = x[2 * i], odd = x[2 * i + 1], cosine = factors[i], sine = factors[p.rotated / 2 + i];
            x[2 * i] = even * cosine - odd * sine, x[2 * i + 1] = even * sine + odd * cosine;
        }
        data.round(x, kHeadDim);
    }
    const float scale = powerOfTwoScale(largestOf(x, p.headDim));
    encodeLine(target.codes, x, p.headDim, scale);
    *target.scale = weight * scale;
}

// The heads lie in the lanes, as panels.
HWY_FLATTEN void scorePages(const IndexerLogits &p, const IndexerLogits::Args &args, int64_t token, int begin, int end,
                            float *scratch) {
    const int64_t padded = roundUp(p.heads, kPanelWidth);
    float *keys = scratch, *weights = keys + kScoredPageSize * kHeadDim, *panels = weights + padded;
    bool isPacked = false;
    for (int entry = begin; entry < end; ++entry) {
        float *logits = args.logits + token * p.width + int64_t{entry} * kScoredPageSize;
        const int count = std::min(kScoredPageSize, p.width - entry * kScoredPageSize);
        const uint8_t *page = p.pageOf(args, token, entry);
        const int seen = page != nullptr ? static_cast<int>(std::min<int64_t>(
                                               count - 1, args.positions[token] - int64_t{entry} * kScoredPageSize)) +
                                               1
                                         : 0;
        std::fill(logits + seen, logits + count, -std::numeric_limits<float>::infinity());
        if (seen == 0) continue;
        for (int64_t first = 0; first < padded && !isPacked; first += kPanelWidth) {
            std::fill_n(keys, kPanelWidth * kHeadDim, 0.0F);
            for (int64_t h = first; h < first + kPanelWidth; ++h) {
                weights[h] = h < p.heads ? args.weights[token * p.heads + h] : 0;
                if (h < p.heads)
                    decodeHead(keys + (h - first) * kHeadDim, args.q + (token * p.heads + h) * kHeadDim, 1);
            }
            transposeTile(panels + first * kHeadDim, kPanelWidth, keys, kHeadDim, kPanelWidth, kHeadDim);
        }
        isPacked = true;
        const auto *scales = reinterpret_cast<const float *>(page + kScoredPageSize * kHeadDim);
        for (int top = 0; top < seen; top += PanelTile::kRows) {
            V totals[PanelTile::kRows]{};
            for (int r = 0; r < PanelTile::kRows; ++r) decodeHead(keys + r * kHeadDim, page + (top + r) * kHeadDim, 1);
            for (int64_t first = 0; first < padded; first += kPanelWidth) {
                PanelTile tile{};
                tile.add<false>(keys, kHeadDim * sizeof(float), sizeof(float), panels + first * kHeadDim, kHeadDim);
                tile.forEach([&](V dot, int at) HWY_ATTR {
                    const V score = dot * V(scales[top + at / kPanelWidth]);
                    V &total = totals[at / kPanelWidth];
                    total =
                        fma(loadVec<V>(weights + first + at % kPanelWidth), select(score > V(0), score, V(0)), total);
                });
            }
            for (int r = 0; r < std::min(PanelTile::kRows, seen - top); ++r)
                logits[top + r] = firstLane(sumOfLanes(totals[r]));
        }
    }
}

HWY_INLINE void decodeRecord(void *keys, int64_t place, const uint8_t *record, const Converter &bf16) {
    HWY_ALIGN float latent[kLatentSize];
    for (int j = 0; j < kLatentScales; ++j)
        decodeHead(latent + j * kHeadDim, record + j * kHeadDim,
                   reinterpret_cast<const float *>(record + kLatentSize)[j]);
    bf16.narrow(keys, place * kKeySize, latent, kLatentSize);
    std::memcpy(static_cast<BF16 *>(keys) + place * kKeySize + kLatentSize, record + kRotaryOffset,
                sizeof(BF16) * kRotarySize);
}

void writeLatent(const LatentWrite &p, const LatentWrite::Args &args, const Converter &bf16, int64_t token) {
    const int64_t slot = args.slots[token];
    if (!p.slots.has(slot)) return;
    HWY_ALIGN float x[kLatentSize], weights[kLatentSize];
    bf16.widen(x, args.x, token * kLatentSize, kLatentSize);
    bf16.widen(weights, args.weight, 0, kLatentSize);
    const V factor(inverseDeviation(x, kLatentSize, p.epsilon));
    mapLines(
        x, kLatentSize, [&](V value, V weight) HWY_ATTR { return value * factor * weight; }, x, weights);
    bf16.round(x, kLatentSize);
    uint8_t *record = static_cast<uint8_t *>(args.cache) + slot * kRecordBytes;
    for (int j = 0; j < kLatentScales; ++j) {
        const float scale = reinterpret_cast<float *>(record + kLatentSize)[j] =
            largestOf(x + j * kHeadDim, kHeadDim) / kLargestF8;
        scale == 0 ? void(std::fill_n(record + j * kHeadDim, kHeadDim, 0))
                   : encodeLine(record + j * kHeadDim, x + j * kHeadDim, kHeadDim, scale);
    }
    std::memcpy(record + kRotaryOffset, static_cast<const BF16 *>(args.rotary) + token * kRotarySize,
                sizeof(BF16) * kRotarySize);
    if (args.decoded != nullptr) decodeRecord(args.decoded, slot, record, bf16);
}

void readLatents(const LatentRead &p, const LatentRead::Args &args, const Converter &bf16, int64_t token) {
    constexpr int kAhead = 4;
    int count = 0;
    for (int i = 0; i < p.listed; ++i) {
        if (const int64_t slot = p.slotAt(args, token, i + kAhead); slot >= 0)
            prefetchSpan(args.cache + slot * kRecordBytes, kRecordBytes);
        if (const int64_t slot = p.slotAt(args, token, i); slot >= 0)
            decodeRecord(args.keys, token * p.listed + count++, args.cache + slot * kRecordBytes, bf16);
    }
    args.counts[token] = count;
}

void compress(const Compression &p, const Compression::Args &args, const Converter &data, int sequence, int block) {
    const auto [slot, count] = p.runOf(args, sequence, block);
    for (int i = 0; i < 2 * p.blocks.kvHeads && count > 0; ++i) {
        const int side = i % 2, head = i / 2;
        HWY_ALIGN float sums[kHeadDim] = {}, x[kHeadDim];
        for (int t = 0; t < count; ++t) {
            data.widen(x, args.caches[side],
                       p.caches[side].of(slot / p.blocks.pageSize, head, slot % p.blocks.pageSize + t), kHeadDim);
            mapLines(
                sums, kHeadDim, [](V sum, V value) HWY_ATTR { return sum + value; }, sums, x);
        }
        mapLines(
            sums, kHeadDim, [divisor = V(count)](V sum) HWY_ATTR { return sum / divisor; }, sums);
        data.narrow(args.means[side], p.means[side].of(slot / p.blocks.blockSize, head, 0), sums, kHeadDim);
    }
}

void selectBlocks(const Selection &p, const Selection::Args &args, const Converter &data, int sequence, int head) {
    if (head == 0) p.listWindow(args, sequence, 0, 1);
    const int64_t row = int64_t{sequence} * p.heads + head;
    const int count = p.blocks.blocksOf(args.lists, sequence);
    unsigned *keys = args.keys + row * p.blocks.mostBlocks();
    HWY_ALIGN float q[kHeadDim], mean[kHeadDim];
    data.widen(q, args.q, p.q.of(sequence, head, 0), kHeadDim);
    for (int block = 0; block < count; ++block) {
        data.widen(mean, args.means, p.meanOf(args, sequence, head, block), kHeadDim);
        keys[block] = orderedKeyOf(sumOfLines(
                                       kHeadDim, [](V a, V b) HWY_ATTR { return a * b; }, q, mean) *
                                   p.scale);
    }
    int listed = 0;
    for (int round = 0; round < std::min(p.selected, count); ++round) {
        unsigned *best = std::max_element(keys, keys + count);
        *best = 0;
        listed = p.listBlock(args, sequence, head, static_cast<int>(best - keys), listed, 0, 1);
    }
    args.selectedCounts[row] = listed;
}

CpuKernels sparseKernels() { return {&quantiseRow, &scorePages, &writeLatent, &readLatents, &compress, &selectBlocks}; }

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

sparse::CpuKernels sparse::kernelsFor(cpu::Isa isa) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, sparseKernels)();
}

} // namespace infini
#endif
