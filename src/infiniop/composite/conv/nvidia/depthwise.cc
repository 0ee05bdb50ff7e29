#include "infiniop/composite/conv/nvidia/depthwise.h"

#include "infiniop/composite/conv/cuda/params.h"
#include "infiniop/composite/conv/decompose.h"
#include "infiniop/devices/nvidia/slots.h"

namespace infini::conv {
namespace {

// With one spatial axis, an image is a single row. An extent of 1 has no stride.
ImageStrides imageStridesOf(const Tensor &tensor) {
    const auto strideOf = [&](int dim) { return tensor.shape[dim] > 1 ? tensor.strides[dim] : 0; };
    return {strideOf(0), strideOf(1), tensor.rank() == 4 ? strideOf(2) : 0, strideOf(tensor.rank() - 1)};
}

Axis axisOf(const Convolution &p, int dim) {
    const auto &[size, step, padding, dilation] = p.windows[dim - 2];
    return {static_cast<int>(p.x.shape[dim]), static_cast<int>(size), static_cast<int>(step), static_cast<int>(padding),
            static_cast<int>(dilation)};
}

// Also for the taps in flight beyond the last.
bool hasSmallCoordinates(const Convolution &p) {
    constexpr int64_t kMostSetting = 1 << 20, kLongest = 1 << 29;
    for (int d = 2; d < p.x.rank(); ++d) {
        const gathering::Sliding &window = p.windows[d - 2];
        if (std::max({window.step, std::abs(window.padding), window.dilation}) > kMostSetting ||
            std::max(p.x.shape[d], p.y.shape[d]) > kLongest / window.step)
            return false;
    }
    return true;
}

} // namespace

std::optional<Plan<Args>> planDepthwise(const nvidia::Device &device, const Convolution &p) {
    const int rank = p.x.rank();
    if (p.transposed || rank > 4 || !suitsDepthwise(p) || !hasSmallCoordinates(p) ||
        product(DimsView(p.w.shape).subspan(2)) > kMostDepthwiseTaps)
        return {};
    const int64_t filters = p.y.shape[1], pixels = p.y.elements() / filters, packSize = kPackBytes / sizeOf(p.y.dtype);
    const int64_t slices = ceilDiv(filters, packSize * kMostSlicePacks);
    const int64_t slicePacks = ceilDiv(filters, packSize * slices);
    const int64_t narrowSlices = ceilDiv(filters, packSize * kNarrowSlicePacks);
    DepthwiseParams sizes{.yStrides = imageStridesOf(p.y),
                          .xStrides = imageStridesOf(p.x),
                          .wStrides = imageStridesOf(p.w),
                          .biasStride = p.bias ? p.bias->strides[0] : 0,
                          .rows = rank == 4 ? axisOf(p, 2) : Axis{1, 1, 1, 0, 1},
                          .columns = axisOf(p, rank - 1),
                          .height = nvidia::divisorOf(rank == 4 ? p.y.shape[2] : 1),
                          .width = nvidia::divisorOf(p.y.shape[rank - 1]),
                          .filters = nvidia::divisorOf(filters),
                          .pixels = pixels,
                          .filtersPerChannel = nvidia::divisorOf(filters / p.groups),
                          .slices = nvidia::divisorOf(slices),
                          .slicePacks = nvidia::divisorOf(slicePacks),
                          .narrowSlices = nvidia::divisorOf(narrowSlices)};
    if (sizes.columns.size == 1) sizes.wStrides.column = sizes.wStrides.row;
    const auto hasPacks = [&](const ImageStrides &strides) {
        return strides.channel == 1 && (filters | strides.image | strides.row | strides.column) % packSize == 0;
    };
    const bool hasEvenTaps = sizes.rows.size == 1 || sizes.wStrides.row == sizes.columns.size * sizes.wStrides.column;
    const bool isPacked = filters == p.groups && hasEvenTaps && hasPacks(sizes.yStrides) && hasPacks(sizes.xStrides);
    const int64_t span =
        sizes.rows.extent * std::abs(sizes.xStrides.row) + sizes.columns.extent * std::abs(sizes.xStrides.column);
    const bool is3x3 = isPacked && sizes.rows.size == 3 && sizes.columns.size == 3 && p.w.isDense() &&
                       std::max(span, filters) < 1 << 30;

    const nvidia::LaunchShape by3x3(ceilDiv(pixels, kDepthwiseThreads / kNarrowSlicePacks) * narrowSlices,
                                    kDepthwiseThreads);
    const int64_t blockPixels = kDepthwiseThreads / slicePacks;
    const nvidia::LaunchShape byElements(ceilDiv(p.y.elements(), kDepthwiseThreads), kDepthwiseThreads);
    const nvidia::LaunchShape byPacks(ceilDiv(pixels, blockPixels) * slices,
                                      static_cast<int>(blockPixels * slicePacks));
    const auto named = [&](const char *kernel) {
        return fmt::format("conv::{}<{}>", kernel, nvidia::typeName(p.y.dtype));
    };
    const std::vector<nvidia::Kernel> kernels =
        device.load({.file = "infiniop/composite/conv/cuda/depthwise.cuh",
                     .kernels = {named("depthwisePacks"), named("depthwiseElements"), named("depthwise3x3")}});
    return Plan<Args>{.run = [=, hasBias = p.bias.has_value()](const Args &args, Context context) {
        DepthwiseParams params = sizes;
        params.y = args.y;
        params.x = args.x;
        params.w = args.w;
        params.bias = hasBias ? args.bias : nullptr;
        const bool packs = isPacked && nvidia::startPacks(args.y, args.x);
        if (packs && is3x3 && nvidia::startPacks(args.w)) return kernels[2].launch(by3x3, context.stream, &params);
        kernels[packs ? 0 : 1].launch(packs ? byPacks : byElements, context.stream, &params);
    }};
}

} // namespace infini::conv
