#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/nest.h"
#include "infiniop/reduce/axes/cuda/params.h"
#include "infiniop/reduce/axes/distance.h"

namespace infini::reduction {
namespace {

Plan<Args> planNvidiaPairs(const nvidia::Device &device, const Pairs &pairs) {
    const Dims &shape = pairs.y.shape;
    PairParams sizes{.rows = {shape[1], shape[2]}, .width = pairs.x1.shape[2]};
    std::ranges::copy(pairs.x1.strides, sizes.strides[0]);
    std::ranges::copy(pairs.x2.strides, sizes.strides[1]);
    std::ranges::copy(pairs.y.strides, sizes.strides[2]);
    // Large tiles load less for each pair, if there are enough of them and their states fit in registers.
    const int64_t largeTiles = shape[0] * (shape[1] / (8 * kPairSide)) * (shape[2] / (8 * kPairSide));
    const bool fits = pairs.distance.words == 1 && pairs.y.dtype != kF64;
    const int each = fits && largeTiles >= nvidia::kNominalMultiprocessors ? 8 : 4;
    for (int k = 0; k < 2; ++k) sizes.tiles[k] = nvidia::divisorOf(ceilDiv(sizes.rows[k], each * kPairSide));
    const nvidia::LaunchShape grid(shape[0] * sizes.tiles[0].value * sizes.tiles[1].value, kThreads);
    const Part norm = pairs.distance.combiner;
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/reduce/axes/cuda/pairs.cuh",
                     .kernels = {fmt::format("reduction::measurePairs<reduction::{}, {}, {}>", norm.name,
                                             nvidia::typeName(pairs.y.dtype), each)}})[0];

    return {.run = [=](const Args &args, Context context) {
        PairParams params = sizes;
        params.args = args;
        kernel.launch(grid, context.stream, &params, norm.bytes);
    }};
}

} // namespace
} // namespace infini::reduction

BACKEND(reduction, Pairs, nvidia, planNvidiaPairs)
