#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/slots.h"
#include "infiniop/index/gather/cuda/params.h"
#include "infiniop/index/gather/gather.h"

namespace infini::gathering {
namespace {

Plan<Args> planGridNvidia(const nvidia::Device &device, const Grid &grid) {
    const Tensor &theta = grid.theta;
    const int64_t width = 2 * grid.width.pixels;
    const Loop rows(Dims{theta.shape[0] * grid.height.pixels}, {Dims{width}});
    const nvidia::SlotGrid slots(rows, {width, {1}}, sizeOf(theta.dtype), kThreads, 1);
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/index/gather/cuda/grid.cuh",
                     .kernels = {fmt::format("gathering::affineGrid<{}>", nvidia::typeName(theta.dtype))}})[0];
    const Divisor rowsPerImage = nvidia::divisorOf(grid.height.pixels);

    return {.run = [=](const Args &args, Context context) {
        const nvidia::SlotGrid::Cover &cover = slots.of(args.dst);
        const GridParams params{args.dst,    args.src,   {theta.strides[0], theta.strides[1], theta.strides[2]},
                                grid.height, grid.width, rowsPerImage};
        const RowParams row{width, 1, 1, cover.slotsPerRow, cover.slots};
        kernel.launch(cover.shape, context.stream, &params, &row);
    }};
}

} // namespace
} // namespace infini::gathering

BACKEND(gathering, Grid, nvidia, planGridNvidia)
