#include "infiniop/core/operator.h"
#include "infiniop/index/gather/maps.h"

#include <infiniop/ops/affine_grid.h>

using namespace infini;

namespace {

struct AffineGrid {
    static constexpr Signature kSignature{"affine_grid", output("output"), input("input")};
    using Args = gathering::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input, uint8_t align_corners) {
        requireDtype(NAMED(input), kFloats);
        requireSameDtype(NAMED(input), {NAMED(output)});
        requireRank(NAMED(output), 4, 4);
        REQUIRE(output.shape[3] == 2, kBadShape, "output is {}; need [N, H, W, 2]", output.shape);
        requireShape(NAMED(input), Dims{output.shape[0], 2, 3}, NAMED(output));
        if (output.empty()) return {};

        const auto side = [&](int64_t pixels) {
            const int64_t steps = align_corners != 0 ? std::max<int64_t>(pixels - 1, 1) : pixels;
            return gathering::Side{pixels, 1 / static_cast<double>(steps)};
        };
        Plan<Args> dense = planOn(device, gathering::Grid{input, side(output.shape[1]), side(output.shape[2])});
        if (output.isDense()) return dense;
        const Tensor temporary = Tensor::dense(output.dtype, output.shape);
        return gathering::through(device, temporary, std::move(dense), copy::planCopy(device, output, temporary));
    }
};

} // namespace

infiniStatus_t infiniopCreateAffineGridDescriptor(infiniopHandle_t handle, infiniopAffineGridDescriptor_t *desc_ptr,
                                                  infiniopTensorDescriptor_t output_desc,
                                                  infiniopTensorDescriptor_t input_desc, uint8_t align_corners) {
    return create<AffineGrid>(handle, desc_ptr, output_desc, input_desc, align_corners);
}

infiniStatus_t infiniopGetAffineGridWorkspaceSize(infiniopAffineGridDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAffineGrid(infiniopAffineGridDescriptor_t desc, void *workspace, size_t workspace_size,
                                  void *output, const void *input, void *stream) {
    return execute<AffineGrid>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyAffineGridDescriptor(infiniopAffineGridDescriptor_t desc) { return destroy(desc); }

OPERATOR(AffineGrid, AffineGrid::kSignature, .create = "align_corners");
