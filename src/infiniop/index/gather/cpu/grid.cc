#include "infiniop/index/gather/cpu/kernels.h"
#include "infiniop/index/gather/gather.h"

namespace infini::gathering {
namespace {

template <class Real> Plan<Args> planGrid(const cpu::Device &device, const Grid &grid) {
    const Tensor &theta = grid.theta;
    const int bytes = sizeOf(theta.dtype);
    BlendKernels<Real> kernels;
    findKernels(device.isa, {theta.dtype, theta.dtype, false}, kernels);
    const int64_t width = 2 * grid.width.pixels;
    const RowTiles tiles(device, bytes, {theta.shape[0] * grid.height.pixels, width, 1, Writer::kLongestRun, 0});

    return {.run = [=](const Args &args, Context /*context*/) {
        tiles.forEach(args.dst, [&](const RowTile &tile, Writer &writer) {
            alignas(cpu::kCacheLine) Real results[Writer::kLongestRun + 2 * kSlackBytes / sizeof(Real)] = {};
            Real matrix[3][2]; // Transposed.
            for (int64_t row = tile.firstRow; row < tile.endRow; ++row) {
                const int64_t image = row / grid.height.pixels;
                const int64_t h = row % grid.height.pixels;
                for (int i = 0; i < 6 && (h == 0 || row == tile.firstRow); ++i) {
                    const int64_t at = image * theta.strides[0] + i % 2 * theta.strides[1] + i / 2 * theta.strides[2];
                    matrix[i / 2][i % 2] = kernels.reduceRun(0, advance(args.src, at * bytes), 1);
                }
                const Real v = grid.height.centreOf<Real>(h);
                const Real offsets[] = {matrix[1][0] * v + matrix[2][0], matrix[1][1] * v + matrix[2][1]};
                // A tile may start or end between the two elements of a pixel.
                kernels.gridLine(results, tile.count / 2 + 1, grid.width, tile.column / 2, matrix[0], offsets);
                kernels.round(writer.claim(row * width + tile.column, tile.count), results + tile.column % 2,
                              tile.count);
            }
        });
    }};
}

Plan<Args> planGridCpu(const cpu::Device &device, const Grid &grid) {
    return grid.theta.dtype == kF64 ? planGrid<double>(device, grid) : planGrid<float>(device, grid);
}

} // namespace
} // namespace infini::gathering

BACKEND(gathering, Grid, cpu, planGridCpu)
