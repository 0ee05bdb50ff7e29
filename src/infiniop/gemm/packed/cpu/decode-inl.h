// From codes to F32 weights.
#if defined(INFINI_PACKED_DECODE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_PACKED_DECODE_INL_H
#undef INFINI_PACKED_DECODE_INL_H
#else
#define INFINI_PACKED_DECODE_INL_H
#endif

#include "common/cpu/span-inl.h"
#include "infiniop/devices/cpu/transpose-inl.h"
#include "infiniop/gemm/packed/cpu/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {

// A word has eight codes of four bits.
using Octet = hn::CappedTag<float, 8>;
using OctetWords = hn::RebindToUnsigned<Octet>;
inline constexpr int kOctetLanes = static_cast<int>(hn::MaxLanes(Octet()));

inline constexpr uint32_t kInOrder[] = {0, 4, 8, 12, 16, 20, 24, 28};
inline constexpr uint32_t kInterleaved[] = {0, 16, 4, 20, 8, 24, 12, 28};

template <class Words> HWY_INLINE auto lowBits(Words words, uint32_t mask) {
    const hn::DFromV<Words> tag;
    return hn::ConvertTo(hn::Rebind<float, decltype(tag)>(),
                         hn::BitCast(hn::RebindToSigned<decltype(tag)>(), hn::And(words, hn::Set(tag, mask))));
}

// Calls visit(index, codes) for the codes of some words, each in the low bits of a lane.
template <class Visit>
HWY_INLINE void forEachCode(const void *words, int count, const uint32_t (&shifts)[8], const Visit &visit) {
#pragma GCC unroll 4
    for (int w = 0; w < count; ++w) {
        uint32_t word = 0;
        std::memcpy(&word, advance(words, int64_t{4} * w), sizeof(word));
        for (int i = 0; i < 8; i += kOctetLanes)
            visit(8 * w + i, hn::Shr(hn::Set(OctetWords(), word), hn::LoadU(OctetWords(), shifts + i)));
    }
}

HWY_INLINE void unpackCodes(float *codes, const void *words, int count, const uint32_t (&shifts)[8],
                            uint32_t added = 0) {
    forEachCode(words, count, shifts, [&](int at, auto fields) HWY_ATTR {
        hn::StoreU(lowBits(hn::Add(fields, hn::Set(OctetWords(), added)), 15), Octet(), codes + at);
    });
}

HWY_INLINE void widenReals(float *values, const void *data, int64_t offset, RealType type, int count) {
    if (type == RealType::kF16) convertSpan(values, static_cast<const F16 *>(data) + offset, count);
    if (type == RealType::kBF16) convertSpan(values, static_cast<const BF16 *>(data) + offset, count);
    if (type == RealType::kF32) convertSpan(values, static_cast<const float *>(data) + offset, count);
}

HWY_INLINE void decodeMxfp4(float *columns, int64_t pitch, const packed::Region &region) {
    static const auto magnitudesByScale = [] {
        std::array<std::array<float, 8>, 256> all{};
        for (unsigned i = 0; i < 256 * 8; ++i)
            all[i / 8][i % 8] = packed::scaleOfMxfp4(i / 8) * packed::valueOfMxfp4(i % 8);
        return all;
    }();
    for (int c = 0; c < region.width; ++c) {
        const int64_t first = region.format.fieldOf(region.k, region.n + c);
        const uint8_t *scale = static_cast<const uint8_t *>(region.weights.scales) + first / 32;
        const uint8_t *bytes = static_cast<const uint8_t *>(region.weights.codes) + first / 2;
        for (float *block = columns + c * pitch, *end = block + region.sizeK; block < end; block += 32, bytes += 16) {
            const float *magnitudes = magnitudesByScale[*scale++].data();
            const auto table = hn::LoadU(Octet(), magnitudes);
            forEachCode(bytes, 4, kInOrder, [&](int at, auto codes) HWY_ATTR {
                const auto step = hn::BitCast(hn::RebindToSigned<Octet>(), hn::And(codes, hn::Set(OctetWords(), 7)));
                const auto magnitude = kOctetLanes == 8 ? hn::TableLookupLanes(table, hn::IndicesFromVec(Octet(), step))
                                                        : hn::GatherIndex(Octet(), magnitudes, step);
                hn::StoreU(hn::CopySignToAbs(magnitude, hn::BitCast(Octet(), hn::ShiftLeft<28>(codes))), Octet(),
                           block + at);
            });
        }
    }
}

// Goes down the rows of a region, and keeps what several of them share.
class RowDecoder {
public:
    HWY_INLINE explicit RowDecoder(const packed::Region &region)
        : f_(region.format), weights_(region.weights), n_(region.n), width_(region.width),
          words_(static_cast<int>(ceilDiv(width_, 8))) {}

    HWY_INLINE void decode(float *row, int k) {
        if (const int group = f_.groupOf(weights_, k); group != group_) loadGroup(group_ = group);
        loadCodes(row, k);
        for (int n = 0, width = width_; n < width; n += V::kLanes)
            storeVec((loadVec<V>(row + n) - loadVec<V>(zeros_ + n)) * loadVec<V>(scales_ + n), row + n);
    }

private:
    using V = Vec<float>;
    using Packing = packed::Packing;

    HWY_INLINE void loadGroup(int group) {
        if (f_.packing != Packing::kMarlin && f_.groupWidth == 1 && f_.scales.columnStride == 1) {
            widenReals(scales_, weights_.scales, group * f_.scales.groupStride + n_, f_.scales.type, width_);
        } else {
            for (int n = 0; n < width_; ++n) scales_[n] = f_.scaleAt(weights_, group, n_ + n);
        }
        if (weights_.zeros != nullptr && (f_.packing == Packing::kAwq || f_.packing == Packing::kGptq)) {
            const bool isAwq = f_.packing == Packing::kAwq;
            unpackCodes(zeros_, advance(weights_.zeros, group * ceilDiv(f_.columns, 8) * 4 + n_ / 2), words_,
                        isAwq ? kInterleaved : kInOrder, isAwq ? 0 : 1);
        } else {
            for (int n = 0; n < width_; ++n) zeros_[n] = f_.zeroAt(weights_, group, n_ + n);
        }
    }

    HWY_INLINE void loadCodes(float *row, int k) {
        const int64_t field = f_.fieldOf(k, n_);
        const bool isNibbleRow =
            f_.packing == Packing::kStrided && f_.bits == 4 && f_.columnStride == 1 && field % 2 == 0;
        int done = 0;
        if (f_.packing == Packing::kAwq || isNibbleRow) {
            done = width_ / 8 * 8;
            prefetchSpan(static_cast<const uint8_t *>(weights_.codes) + field / 2 + width_,
                         width_ / 2); // Two regions on.
            unpackCodes(row, advance(weights_.codes, field / 2), width_ / 8, isNibbleRow ? kInOrder : kInterleaved);
        } else if (f_.packing == Packing::kGptq) {
            const hn::ScalableTag<uint32_t> tag;
            const uint32_t *words = static_cast<const uint32_t *>(weights_.codes) + field / 8;
            for (; done + V::kLanes <= width_; done += V::kLanes)
                storeVec(V(lowBits(hn::ShiftRightSame(hn::LoadU(tag, words + done), 4 * (k % 8)), 15)), row + done);
        } else if (f_.packing == Packing::kMarlin && f_.bits == 4) {
            done = width_;
            loadMarlinCodes(row, k);
        } else if (f_.packing == Packing::kStrided && f_.bits == 8 && f_.code != packed::Code::kF8) {
            const auto *bytes = static_cast<const uint8_t *>(weights_.codes) + field;
            const int flip = f_.code == packed::Code::kSigned ? 128 : 0;
            for (; done < width_; ++done) row[done] = static_cast<float>((bytes[done * f_.columnStride] ^ flip) - flip);
        }
        for (; done < width_; ++done) row[done] = f_.codeAt(weights_, k, n_ + done);
    }

    // Transposed, a tile has the words of eight neighbouring columns side by side.
    HWY_INLINE void loadMarlinCodes(float *row, int k) {
        if (k / 16 != tileRow_) {
            tileRow_ = k / 16;
            const uint32_t *tiles = static_cast<const uint32_t *>(weights_.codes) + f_.fieldOf(k / 16 * 16, n_) / 8;
            for (int n = 0; n < width_; n += 64) transposeTile(tiles_ + 2 * n, 8, tiles + 2 * n, 16, 8, 16);
        }
        const int shift = 16 * (k % 2) + 4 * (k / 8 % 2);
        for (int n = 0; n < width_; n += 16) {
            const uint32_t *words = tiles_ + n / 64 * 128 + k % 8 / 2 * 32 + n % 64 / 2;
            for (int i = 0; i < 8; i += kOctetLanes) {
                const auto codes = hn::ShiftRightSame(hn::LoadU(OctetWords(), words + i), shift);
                hn::StoreU(lowBits(codes, 15), Octet(), row + n + i);
                hn::StoreU(lowBits(hn::ShiftRight<8>(codes), 15), Octet(), row + n + 8 + i);
            }
        }
    }

    const packed::Format &f_;
    const packed::Weights &weights_;
    int n_, width_, words_;
    int group_ = -1, tileRow_ = -1;
    HWY_ALIGN float scales_[packed::kWidestRegion] = {};
    HWY_ALIGN float zeros_[packed::kWidestRegion] = {};
    HWY_ALIGN uint32_t tiles_[2 * packed::kWidestRegion];
};

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
