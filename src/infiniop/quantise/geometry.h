// Read by the host and by NVRTC.
#pragma once

namespace infini::quantise {

struct Args {
    void *codes, *values;
    float *scales, *zeros;
    const float *largest; // Of a whole tensor's magnitudes, if its scale is to be found. Otherwise null.
};

// code = round(value * factor + zero)
struct Scaling {
    float scale, factor, zero, least;

    static Scaling ofTensor(const Args &args) {
        const float found = args.largest == nullptr || *args.largest == 0 ? 1 : *args.largest / 127;
        const float scale = args.largest != nullptr ? found : *args.scales;
        return {scale, 1 / scale, 0, -127};
    }

    static Scaling ofRow(float least, float greatest, bool hasZero) {
        const float step = hasZero ? (greatest - least) / 255 : (-least > greatest ? -least : greatest) / 127;
        const float scale = step > 1e-8F ? step : 1e-8F;
        return {scale, 1 / scale, hasZero ? -least * (1 / scale) - 128 : 0, hasZero ? -128.0F : -127.0F};
    }
};

} // namespace infini::quantise
