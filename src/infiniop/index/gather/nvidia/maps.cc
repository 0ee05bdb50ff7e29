#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/slots.h"
#include "infiniop/index/gather/cubic.h"
#include "infiniop/index/gather/cuda/params.h"
#include "infiniop/index/gather/walk.h"

#include <bit>
#include <numeric>

namespace infini::gathering {
namespace {

// A walk in which each point stands for several planes.
struct PlaneWalk {
    // A thread's planes are equally aligned in the operand `packed`, if its packs have several elements.
    PlaneWalk(const Walk &walk, int planesPerThread, int packed, int64_t packSize) {
        const size_t operands = Walk::kPosition + walk.axes.size();
        for (size_t k = 0; k < walk.axes.size(); ++k) {
            params.axes[k] = walk.axes[k];
            params.denominators[k] = nvidia::divisorOf(walk.axes[k].denominator);
        }
        std::vector<Loop::Dim> dims = walk.loop.dims();
        const auto planesAlong = [](const Loop::Dim &dim) {
            const auto moves = [](int64_t step) { return step != 0; };
            return std::any_of(dim.strides.begin() + Walk::kPosition, dim.strides.end(), moves) ? 0 : dim.extent;
        };
        params.planes = {.count = 1, .apart = 1};
        if (const auto dim = std::ranges::max_element(dims, {}, planesAlong);
            dim != dims.end() && planesAlong(*dim) > 0) {
            const int64_t period = packSize / std::gcd(dim->strides[packed], packSize);
            const int64_t apart = std::min(roundUp(ceilDiv(dim->extent, planesPerThread), period), dim->extent);
            params.planes = {dim->extent, apart, apart * dim->strides[Walk::kY], apart * dim->strides[Walk::kX]};
            dim->extent = apart;
            dim->strides[operands] = 1;
        }
        loop = loopOf(dims, operands + 1);
    }

    MapParams params{};
    Loop loop;
};

MapParams withPointers(MapParams params, const Args &args) {
    params.y = args.dst;
    params.x = args.src;
    return params;
}

Plan<Args> planPickNvidia(const nvidia::Device &device, const Pick &pick) {
    const Rows rows(pick.walk);
    const int64_t packSize = rows.yStride == 1 ? kPackBytes / pick.elementBytes : 1;
    const PlaneWalk walk(rows.walk, kPlanesOfPacks, Walk::kY, packSize);
    const nvidia::Nest nest(walk.loop);
    const nvidia::SlotGrid grid(walk.loop, {rows.width, {rows.yStride}}, pick.elementBytes, kThreads, 1);
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/index/gather/cuda/pick.cuh",
                     .kernels = {fmt::format("gathering::pick<{}, {}, {}>", wordOfSize(pick.elementBytes),
                                             rows.walk.axes.size(), nest.capacity())}})[0];
    const RowParams sizes{rows.width, rows.yStride, rows.step};

    return {.run = [=, maps = walk.params, bits = pick.bits](const Args &args, Context context) {
        const nvidia::SlotGrid::Cover &cover = grid.of(args.dst);
        const MapParams params = withPointers(maps, args);
        const RowParams row{sizes.width, sizes.yStride, sizes.step, cover.slotsPerRow, cover.slots};
        kernel.launch(cover.shape, context.stream, &params, &row, &bits, nest.data());
    }};
}

Plan<Args> planBlendNvidia(const nvidia::Device &device, const Blend &blend) {
    // Lanes share a window along the axis on which x is densest.
    const std::vector<Axis> &axes = blend.walk.axes;
    const auto distance = [](const Axis &axis) { return std::pair(tapsOf(axis) == 1, std::abs(axis.stride)); };
    const auto densest = std::ranges::min_element(axes, {}, distance);
    const int64_t packSize = kPackBytes / sizeOf(blend.xType);
    constexpr int64_t kLeastPacks = 8;
    const bool packs = densest->stride == 1 && tapsOf(*densest) >= kLeastPacks * packSize;
    // Unless neighbouring outputs are denser still, as the channels of an image may be.
    const Loop::Dim inner = blend.walk.loop.rank() > 0 ? blend.walk.loop.dims()[0] : Loop::Dim{};
    const int64_t neighbours = std::abs(inner.strides[Walk::kX]);
    const bool shares = neighbours == 0 || neighbours >= std::abs(densest->stride);
    constexpr int64_t kLoadsPerLane = 4;
    const int64_t useful = tapsOf(*densest) / (packs ? 2 * packSize : kLoadsPerLane);
    int tapBits = shares ? static_cast<int>(std::bit_width(std::clamp<uint64_t>(useful, 1, 32))) - 1 : 0;

    const PlaneWalk walk(withFirstAxis(blend.walk, densest - axes.begin()), packs ? kPlanesOfPacks : kPlanesOfElements,
                         Walk::kX, packs ? packSize : 1);
    const nvidia::Nest nest(walk.loop);
    const int64_t count = walk.loop.count();
    // Where the points are too few to fill the device, more lanes share each.
    int laneBits = tapBits;
    const auto hasRoom = [&] {
        return laneBits < 5 && count << laneBits < int64_t{1024} * nvidia::kNominalMultiprocessors;
    };
    while (hasRoom() && shares && !packs && 2 << tapBits <= tapsOf(*densest)) laneBits = ++tapBits;
    while (hasRoom() && axes.size() > 1 && 2 << (laneBits - tapBits) <= tapsOf(walk.params.axes[1])) ++laneBits;
    const nvidia::LaunchShape shape(ceilDiv(count, kThreads >> laneBits), kThreads);
    const std::string name =
        fmt::format("gathering::blend<gathering::{reduction}, {y}, {x}, {packs}, {sharesLines}, {axes}, {capacity}>",
                    fmt::arg("reduction", blend.maximum ? "WindowMaximum" : "WeightedSum"),
                    fmt::arg("y", nvidia::typeName(blend.yType)), fmt::arg("x", nvidia::typeName(blend.xType)),
                    fmt::arg("packs", packs), fmt::arg("sharesLines", laneBits > tapBits),
                    fmt::arg("axes", axes.size()), fmt::arg("capacity", nest.capacity()));
    const nvidia::Kernel kernel = device.load({.file = "infiniop/index/gather/cuda/blend.cuh", .kernels = {name}})[0];

    return {.run = [=, maps = walk.params](const Args &args, Context context) {
        const MapParams params = withPointers(maps, args);
        kernel.launch(shape, context.stream, &params, &count, &laneBits, &tapBits, nest.data());
    }};
}

PlanFor<Cubic> planCubicNvidia(const nvidia::Device &device, const Cubic &cubic) {
    Dims within = cubic.x.strides;
    Dims positions(within.size());
    within[cubic.dim] = 0;
    positions[cubic.dim] = 1;
    const Walk whole{{Axis{}}, Loop(cubic.y.shape, {cubic.y.strides, within, positions})};
    const PlaneWalk walk(whole, kPlanesOfElements, Walk::kX, 1);
    const nvidia::Nest nest(walk.loop);
    const nvidia::LaunchShape shape(ceilDiv(walk.loop.count(), kThreads), kThreads);
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/index/gather/cuda/cubic.cuh",
                     .kernels = {fmt::format("gathering::cubic<{}, {}, {}>", nvidia::typeName(cubic.y.dtype),
                                             nvidia::typeName(cubic.x.dtype), nest.capacity())}})[0];
    const CubicParams sizes{.points = walk.loop.count(),
                            .outputs = cubic.y.shape[cubic.dim],
                            .stride = cubic.x.strides[cubic.dim],
                            .planes = walk.params.planes};

    return {.run = [=](const CubicArgs &args, Context context) {
        CubicParams params = sizes;
        params.args = args;
        kernel.launch(shape, context.stream, &params, nest.data());
    }};
}

} // namespace
} // namespace infini::gathering

BACKEND(gathering, Pick, nvidia, planPickNvidia)
BACKEND(gathering, Blend, nvidia, planBlendNvidia)
BACKEND(gathering, Cubic, nvidia, planCubicNvidia)
