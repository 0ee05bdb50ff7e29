// Read by the host and by NVRTC.
#pragma once

namespace infini::quantize {

struct Args {
    void *codes, *values;
    float *scales, *zeros;
    const float *largest; // Of a whole tensor's magnitudes, if its scale is to be found. Otherwise null.
};

// code = round(value * factor + zero), after the value is multiplied by kBoost if it `isTiny`.
struct Scaling {
    static constexpr float kBoost = 0x1p64F;

    float scale, factor, zero, least;
    bool isTiny = false; // Whether the scale's own reciprocal could overflow.

    static Scaling ofTensor(const Args &args) {
        float scale = args.largest == nullptr ? *args.scales : (*args.largest == 0 ? 1 : *args.largest / 127);
        // A subnormal scale is coarse, and must not be rounded down so far that the codes saturate.
        if (args.largest != nullptr && scale * 127.5F < *args.largest) scale += 0x1p-149F;
        const bool isTiny = scale > -0x1p-126F && scale < 0x1p-126F;
        return {scale, 1 / (isTiny ? scale * kBoost : scale), 0, -127, isTiny};
    }

    static Scaling ofRow(float least, float greatest, bool hasZero) {
        const auto larger = [](float a, float b) { return a > b ? a : b; };
        const float magnitude = larger(-least, greatest);
        // Halves cannot overflow, and the second bound keeps the zero point finite in a row of equal values.
        const float step =
            hasZero ? larger((greatest * 0.5F - least * 0.5F) / 127.5F, magnitude * 0x1p-100F) : magnitude / 127;
        const float scale = larger(step, 1e-8F);
        return {scale, 1 / scale, hasZero ? -least * (1 / scale) - 128 : 0, hasZero ? -128.0F : -127.0F};
    }
};

} // namespace infini::quantize
