// Intel's AMX, which multiplies tiles of BF16 pairs. Like the vector instruction for those, it counts subnormals as 0.
#pragma once

#include <cstdint>

namespace infini::cpu {

// The first call asks Linux for the tile registers.
bool mayUseAmx();

// Holds the calling thread's tile registers.
class AmxTiles {
public:
    static constexpr int kRows = 16, kSteps = 16, kColumns = 48;

    AmxTiles();
    ~AmxTiles();
    AmxTiles(const AmxTiles &) = delete;
    AmxTiles &operator=(const AmxTiles &) = delete;

    // acc = x @ panel, or with `adds` +=. Each float of x and of the panel is a pair. The lines of acc and of the panel
    // are kColumns wide. Rows count up to a multiple of kRows, and `steps` is one of kSteps.
    void multiply(float *acc, const float *x, int64_t pitch, int64_t rows, const float *panel, int64_t steps,
                  bool adds) const;
};

} // namespace infini::cpu
