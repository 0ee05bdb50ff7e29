// im2col: copies the windows of x into columns, and multiplies w by those. The groups are a batch of GEMMs.
#include "infiniop/composite/conv/decompose.h"

#include "infiniop/elementwise/expr/operations.h"

namespace infini::conv {
namespace {

void addIm2col(PlanBuilder<Args> &plan, const Convolution &p, int64_t columnBytes) {
    const Buffer x = plan.argument(plan.args.x, p.x);
    const Buffer w = plan.stageInput(plan.argument(plan.args.w, p.w), p.w.isDense()).flattened(1);
    const Buffer y = plan.stageOutput(plan.argument(plan.args.y, p.y), p.y.isDense());
    if (p.bias) plan.copy(y, plan.argument(plan.args.bias, broadcastBias(p)));
    const float beta = p.bias ? 1 : 0;
    const auto byGroups = [&](const Buffer &matrices) {
        return matrices.unflattened(-2, {p.groups, matrices.extent(-2) / p.groups});
    };
    const auto multiply = [&](const Buffer &outputs, const Buffer &columns) {
        matmulInto(byGroups(outputs.flattened(2)), byGroups(w), byGroups(columns), 1, beta);
    };
    if (isPointwise(p)) return multiply(y, x.flattened(2));

    // How many places on the first spatial axis fit at a time: those of whole images, or else a band of one image.
    const int64_t height = y.extent(2);
    const int64_t rowPlaces = product(DimsView(y.shape).subspan(3));
    const int64_t sizeK = p.groups * w.extent(1);
    const int64_t fitting =
        std::max<int64_t>(columnBytes / std::max<int64_t>(sizeK * sizeOf(y.dtype), 1) / rowPlaces, 1);
    const int64_t imagesAtATime = std::clamp<int64_t>(fitting / height, 1, y.extent(0));
    const int64_t band = ceilDiv(height, ceilDiv(height, fitting));
    const Buffer room = plan.temporary(y.dtype, {imagesAtATime, sizeK, band, rowPlaces});

    plan.forEachTile(y.extent(0), imagesAtATime, [&](const Slice &images) {
        // Each band meets the padding elsewhere, and so has a plan of its own.
        for (int64_t top = 0; top < height; top += band) {
            const Buffer part = y.slice(0, images).slice(2, top, std::min(band, height - top));
            Dims shape = p.w.shape;
            shape[0] = images.size;
            shape[1] = x.extent(1);
            shape.insert(shape.end(), part.shape.begin() + 2, part.shape.end());
            const Buffer columns = room.with(Tensor::dense(y.dtype, shape));
            const Buffer source = x.slice(0, images);
            plan.add(gathering::planWindows(plan.device, columns, source, p.windows, top), columns, source);
            multiply(part, columns.flattened(y.rank()).flattened(1, -2));
        }
    });
}

void addConvolution(PlanBuilder<Args> &plan, const Convolution &p, int64_t columnBytes) {
    if (p.transposed) return addTransposed(plan, p);
    if (suitsDepthwise(p)) return addDepthwise(plan, p);
    addIm2col(plan, p, columnBytes);
}

void decompose(PlanBuilder<Args> &plan, const Convolution &p) {
    addConvolution(plan, p, kTileElements * sizeOf(p.y.dtype));
}

} // namespace

Plan<Args> planDecomposed(const Device &device, const Convolution &problem, int64_t columnBytes) {
    PlanBuilder<Args> plan(device);
    addConvolution(plan, problem, columnBytes);
    return plan.finish();
}

} // namespace infini::conv

DECOMPOSITION(conv, Convolution)
