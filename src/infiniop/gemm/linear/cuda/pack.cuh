// From a tile of a checkpoint's columns to records.
#pragma once

#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/gemm/linear/cuda/params.h"
#include "infiniop/gemm/mixed/cuda/decode.cuh"
#include "infiniop/gemm/packed/format-device.h"

namespace infini::linear {

using namespace mixed;

template <class V> INFINI_INLINE V elementOf(const Lines &lines, int line, int column) {
    return static_cast<const V *>(lines.data)[line * lines.lineStride + column * lines.columnStride];
}

// A warp for each pair of steps. Padding has the code 0.
template <Code kCode> INFINI_INLINE void packCodes(const PackParams &params, char *record, int left, int top) {
    using Own = Codes<kCode>;
    const int j = threadIdx.x / 32, lane = threadIdx.x % 32;
    Own codes{};
#pragma unroll
    for (int i = 0; i < 8; ++i) {
        const int s = i / 4, h = i / 2 % 2, odd = i % 2;
        const int slot = top + 32 * j + 16 * s + 8 * h + ownColumn() + odd;
        const int k = params.order != nullptr && slot < params.extents.sizeK ? params.order[slot] : slot;
        const bool isInput = slot < params.extents.sizeK && k >= 0 && k < params.inputs;
#pragma unroll
        for (int c = 0; c < 4; ++c) {
            const int n = left + 8 * c + ownRow();
            const U32 code = isInput && n < params.extents.columns ? elementOf<U8>(params.codes, k, n) : 0;
            const int shift = Own::lowShiftOf(c, h);
            const U32 low = kCode == Code::kF4 ? spreadF4(code, shift / 4) : code % (1 << Own::kLowBits) << shift;
            codes.low[Own::lowWordOf(s, c)] |= low << 16 * odd;
            codes.high[Own::highWordOf(s)] |= code >> Own::kLowBits << (16 * odd + Own::highShiftOf(s, c, h));
        }
    }
    U32 *const low = reinterpret_cast<U32 *>(record) + 32 * Own::kLowBits * j + 4 * lane;
    U32 *const high = reinterpret_cast<U32 *>(record + Record{params.encoding}.highBitsAt());
#pragma unroll
    for (int w = 0; w < Own::kLowBits; ++w) low[w / 4 * 128 + w % 4] = codes.low[w];
#pragma unroll
    for (int w = 0; w < Own::kHighBits; ++w) high[threadIdx.x * Own::kHighBits + w] = codes.high[w];
}

// A block for each record, which is zeros so far. A group that is longer than a span is stored with each of its spans.
template <Code kCode>
__global__ __launch_bounds__(kPackThreads) void packRecords(const __grid_constant__ PackParams params) {
    const Encoding &encoding = params.encoding;
    const Record parts{encoding};
    const int left = blockIdx.x / params.extents.chunks() * kPanel, top = blockIdx.x % params.extents.chunks() * kChunk;
    char *const record = static_cast<char *>(params.records) + I64(blockIdx.x) * parts.bytes();
    awaitPreviousKernel();
    packCodes<kCode>(params, record, left, top);

    const int place = threadIdx.x % 32, n = left + place % 4 * 8 + place / 4;
    if (n >= params.extents.columns) return;
    const auto store = [&](int at, int span, auto element) {
        reinterpret_cast<decltype(element) *>(record + at)[span * kPanel + place] = element;
    };
    const int peak = params.peaks != nullptr ? int(params.peaks[n]) : 0;
    for (int span = threadIdx.x / 32; span < encoding.spans(); span += kPackThreads / 32) {
        const int group = (top + span * (kChunk / encoding.spans())) / params.extents.groupSize;
        if (group >= params.extents.groups) break;
        const int bytes = encoding.groups > 0 ? parts.scaleBytes() : 0;
        if (bytes == 1) {
            const int byte = elementOf<U8>(params.scales, group, n);
            store(parts.scalesAt(), span,
                  U8(encoding.scale == Scale::kE8M0 ? max(byte - peak + 127, 0)
                                                    : (encoding.scale == Scale::kTwoLevel ? byte ^ 128 : byte)));
        }
        if (bytes == 2) store(parts.scalesAt(), span, elementOf<U16>(params.scales, group, n));
        if (bytes == 4) store(parts.scalesAt(), span, elementOf<U32>(params.scales, group, n));
        if (encoding.offset != Offset::kNone) store(parts.offsetsAt(), span, elementOf<U8>(params.offsets, group, n));
    }
    if (threadIdx.x >= 32) return;
    constexpr int kSuperGroup = 256;
    if (encoding.scale == Scale::kTwoLevel)
        store(parts.superScalesAt(), 0, elementOf<U16>(params.superScales, top / kSuperGroup, n));
    if (encoding.offset == Offset::kMinimum)
        store(parts.superMinimaAt(), 0, elementOf<U16>(params.superMinima, top / kSuperGroup, n));
    if (top > 0) return;
    static_assert(int(Scale::kF16) == int(RealType::kF16) && int(Scale::kF32) == int(RealType::kF32));
    float scale = params.peaks != nullptr ? packed::scaleOfMxfp4(peak) : 1;
    if (encoding.groups == 0)
        scale = readReal(params.scales.data, n * params.scales.columnStride, RealType(encoding.scale));
    params.columnScales[n] = *params.factor * scale;
}

} // namespace infini::linear
