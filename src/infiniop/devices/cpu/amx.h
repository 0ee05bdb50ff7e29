// Intel's AMX, which multiplies tiles of BF16 pairs or of bytes. Like the vector instruction for pairs, it counts
// subnormals as 0.
#pragma once

#include <cstdint>

namespace infini::cpu {

// The first call asks Linux for the tile registers.
bool mayUseAmx();

// A matrix of lanes, each of four bytes: a sum, a pair of BF16 or four integers.
struct LaneMatrix {
    const void *data = nullptr;
    int64_t pitch = 0; // In bytes.
};

// acc = start + a @ b, where a is rows x steps and b is steps x columns. A start with no data is 0.
// All three counts are rounded up to a multiple of AmxTiles::kSide.
struct AmxGemm {
    void *acc;
    int64_t accPitch;
    LaneMatrix start, a, b;
    int64_t rows, columns, steps;
};

// Holds the calling thread's tile registers, if it is told to.
class AmxTiles {
public:
    static constexpr int kSide = 16;

    explicit AmxTiles(bool holds);
    ~AmxTiles();
    AmxTiles(const AmxTiles &) = delete;
    AmxTiles &operator=(const AmxTiles &) = delete;

    bool areHeld() const { return areHeld_; }
    void multiplyPairs(const AmxGemm &gemm) const; // Into F32.
    void multiplyBytes(const AmxGemm &gemm) const; // Unsigned ones of a by signed ones of b, into I32.

private:
    bool areHeld_;
    uint8_t previous_[64] = {}; // The thread's configuration.
};

} // namespace infini::cpu
