// Offers a layer with plain 4-bit weights to a plug-in, as INT4_GEMM.
#include "infiniop/gemm/linear/linear.h"

#include "infiniop/devices/plugin/device.h"

namespace infini::linear {
namespace {

std::optional<PlanFor<Problem>> offerInt4Gemm(const plugin::Device &device, const Problem &p) {
    const Layout &layout = p.layout;
    if (layout.code != Code::kInt4 || layout.scale > Scale::kF32 || layout.offset == Offset::kMinimum ||
        layout.isOrdered || layout.groups * layout.groupSize != layout.sizeK)
        return {};
    const Planes planes(layout);
    const auto inStrips = [&](const Plane &plane) {
        return Tensor::dense(plane.dtype, Dims{layout.strips(), plane.lines, kStripColumns});
    };
    const bool hasZeros = layout.offset == Offset::kZeroPoint;
    const Tensor absent{INFINI_DTYPE_INVALID};
    const Tensor tensors[] = {{p.dtype, {p.rows, layout.columns}, {p.yPitch, 1}},
                              {p.dtype, {p.rows, layout.sizeK}, {p.xPitch, 1}},
                              inStrips(planes.lowBits),
                              inStrips(planes.scales),
                              Tensor::dense(kF32, Dims{1}),
                              hasZeros ? inStrips(planes.offsets) : absent,
                              p.hasBias ? Tensor::dense(p.dtype, Dims{layout.columns}) : absent};
    const auto kernel = device.offer({INFINIOP_PROBLEM_INT4_GEMM}, tensors);
    if (!kernel) return {};
    return PlanFor<Problem>{kernel->workspace,
                            [=, run = kernel->run, hasBias = p.hasBias](const Problem::Args &args, Context context) {
                                const void *const data[] = {args.y,
                                                            args.x,
                                                            planes.lowBits.stripAt(args.packed, 0),
                                                            planes.scales.stripAt(args.packed, 0),
                                                            args.packed,
                                                            hasZeros ? planes.offsets.stripAt(args.packed, 0) : nullptr,
                                                            hasBias ? args.bias : nullptr};
                                run({const_cast<void *const *>(data)}, context);
                            }};
}

PlanFor<Problem> planPluginLinear(const plugin::Device &device, const Problem &problem) {
    if (auto own = offerInt4Gemm(device, problem)) return *std::move(own);
    return plugin::decomposed(device, problem);
}

const plugin::OptionalBackend<Problem, planPluginLinear, INFINIOP_PROBLEM_INT4_GEMM> kPluginLinear{};

} // namespace
} // namespace infini::linear
