// Read by the host and by NVRTC.
#pragma once

#include "common/indices-device.h"

namespace infini::experts {

inline constexpr int kMixingThreads = 128;

// y[t] = the sum over the token's routes to a real expert of weight * output, rounded once.
struct Mixing {
    struct Args {
        void *y;
        const float *outputs; // A row for each route
        const int *ids;
        const float *weights;
    };

    long long tokens, yPitch, outputPitch;
    int width, topk;
    IndexRange experts;

    bool counts(const Args &args, long long route) const {
        return static_cast<unsigned>(args.ids[route]) <= static_cast<unsigned>(experts.most);
    }
};

} // namespace infini::experts
