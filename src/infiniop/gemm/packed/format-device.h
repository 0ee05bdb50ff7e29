// How a matrix of weights is stored: the definition that every fast path must agree with. Also read by NVRTC.
// k counts along the sum, and n the outputs, which are the matrix's columns.
#pragma once

#include "common/reals-device.h"

namespace infini::packed {

enum class Packing : int {
    kPlain,          // Columns of the activations' dtype
    kMxfp4,          // Columns of 4-bit floats, with a power of two for every 32
    kMarlin,         // Tiles of 16 x 64 codes, in the order of the tensor cores' lanes
    kMarlinForBytes, // Tiles of 32 x 32; only ever written
    kAwq,            // Words of neighbouring columns, interleaved
    kGptq,           // Words of neighbouring rows
    kStrided,        // Codes at any strides, with floating-point zero points
};

enum class Code : int { kUnsigned, kSigned, kF8 };

// Null where a part is absent.
struct Weights {
    const void *codes, *scales, *zeros;
    const int *groups; // Of each row, if they are not equal runs.
};

// A value for each group and column.
struct Grid {
    RealType type;
    long long groupStride, columnStride;

    float at(const void *data, int group, int column) const {
        return readReal(data, group * groupStride + column * columnStride, type);
    }
};

// Where Marlin stores the scale of a column if there are several groups, and its zero point.
inline int groupedPlace(int n) { return n / 64 * 64 + n % 8 * 8 + n % 64 / 8; }
// And where it stores the scale otherwise, and the bias.
inline int channelPlace(int n) { return n / 32 * 32 + n % 8 / 2 * 8 + n % 32 / 8 * 2 + n % 2; }

inline float valueOfMxfp4(unsigned code) { return floatOfBits((code & 7) << 22 | (code & 8) << 28) * 0x1p126F; }

// E8M0: 2^(byte - 127), and NaN for 255.
inline float scaleOfMxfp4(unsigned byte) {
    const float power = floatOfBits(byte << 23 > 1U << 22 ? byte << 23 : 1U << 22);
    return power * 0 + power;
}

// GPTQ stores a zero point less one, so 0 as 15. This restores the eight of a word.
inline unsigned zerosOfGptq(unsigned word) { return ((word & 0x77777777) + 0x11111111) ^ (word & 0x88888888); }

// weight(k, n) = (code - zero point) * scale, where the last two are those of the row's group.
struct Format {
    Packing packing;
    int bits; // Of a code
    int sizeK, columns;
    int groups = 1, groupSize = 1;
    int groupWidth = 1; // Columns that share a scale, in kStrided.
    int zero = 0;       // Stands in for absent zero points.
    Code code = Code::kUnsigned;
    long long rowStride = 0, columnStride = 0; // In codes, of kStrided; the second also of kPlain.
    Grid scales = {}, zeros = {};

    // Whether a column is contiguous.
    bool isByColumns() const { return packing == Packing::kPlain || packing == Packing::kMxfp4; }
    int codesPerWord() const { return 32 / bits; }
    int interleaved(int i) const {
        return i % codesPerWord() / 2 + i % 2 * (codesPerWord() / 2) + i / codesPerWord() * codesPerWord();
    }

    // The number of a code, counting through the whole buffer from the low bits up.
    long long fieldOf(int k, int n) const {
        const long long wide = columns;
        const int p = codesPerWord();
        switch (packing) {
        case Packing::kMxfp4: return static_cast<long long>(n) * sizeK + k;
        case Packing::kAwq: return k * wide + interleaved(n);
        case Packing::kGptq: return (k / p * wide + n) * p + k % p;
        case Packing::kMarlin:
            return 16 * (k / 16 * wide + n / 64 * 64) + 128 * (n % 8) + 32 * (k % 8 / 2) + 8 * (n % 64 / 16) +
                   (bits == 4 ? 4 * (k % 2) + 2 * (n / 8 % 2) : 4 * (n / 8 % 2) + 2 * (k % 2)) + k / 8 % 2;
        default: return k * rowStride + n * columnStride;
        }
    }

    struct Place {
        int k, n;
    };
    // The inverse for both Marlin packings, within one tile.
    Place placeInTile(int field) const {
        const int column = field / 128, quad = field / 32 % 4, part = field / 8 % 4, t = field % 8;
        if (packing == Packing::kMarlinForBytes)
            return {4 * quad + (bits == 4 ? t / 2 + 16 * (t % 2) : t % 4 + 16 * (t / 4)), 8 * part + column};
        const int odd = bits == 4 ? t / 4 : t / 2 % 2, upper = bits == 4 ? t / 2 % 2 : t / 4;
        return {2 * quad + odd + 8 * (t % 2), 16 * part + 8 * upper + column};
    }

    unsigned fieldAt(const void *data, long long field) const {
        const auto *bytes = static_cast<const unsigned char *>(data);
        return bits == 8 ? bytes[field] : bytes[field >> 1] >> 4 * (field & 1) & 15U;
    }

    float codeAt(const Weights &weights, int k, int n) const {
        const unsigned field = fieldAt(weights.codes, fieldOf(k, n));
        if (packing != Packing::kStrided || code == Code::kUnsigned) return static_cast<float>(field);
        return code == Code::kF8 ? decodeF8(field) : static_cast<float>(static_cast<int>(field ^ 128) - 128);
    }

    // A group out of range has been reported, and must not take a kernel outside the scales.
    int groupOf(const Weights &weights, int k) const {
        if (weights.groups == nullptr) return k / groupSize < groups ? k / groupSize : groups - 1;
        const int group = weights.groups[k];
        return group >= 0 && group < groups ? group : 0;
    }

    float scaleAt(const Weights &weights, int group, int n) const {
        if (packing == Packing::kMarlin) n = groups > 1 ? groupedPlace(n) : channelPlace(n);
        return scales.at(weights.scales, group, packing == Packing::kStrided ? n / groupWidth : n);
    }

    float zeroAt(const Weights &weights, int group, int n) const {
        if (weights.zeros == nullptr) return static_cast<float>(zero);
        if (packing == Packing::kStrided) return zeros.at(weights.zeros, group, n);
        const long long wide = columns;
        if (packing == Packing::kGptq)
            return static_cast<float>(zerosOfGptq(fieldAt(weights.zeros, group * ((wide + 7) / 8 * 8) + n)) & 15);
        return static_cast<float>(
            fieldAt(weights.zeros, group * wide + interleaved(packing == Packing::kMarlin ? groupedPlace(n) : n)));
    }

    // Not for the packings by columns.
    float weightAt(const Weights &weights, int k, int n) const {
        const int group = groupOf(weights, k);
        return (codeAt(weights, k, n) - zeroAt(weights, group, n)) * scaleAt(weights, group, n);
    }

    // Whether it is Marlin as models have it, for which the CPU has kernels of its own.
    bool isCommonMarlin() const {
        return packing == Packing::kMarlin && bits == 4 && sizeK % 32 == 0 && groupSize % 32 == 0;
    }
};

} // namespace infini::packed
