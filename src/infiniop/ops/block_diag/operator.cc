#include "infiniop/core/operator.h"
#include "infiniop/index/gather/gather.h"

#include <infiniop/ops/block_diag.h>

using namespace infini;

namespace {

struct BlockDiag {
    static constexpr Signature kSignature{"block_diag", output("y")};

    struct Args {
        void *y;
        const void *const *x;
    };

    struct Band {
        Plan<gathering::Args> pad;
        int64_t offsetBytes;
        Footprint source;
    };

    // The checks that the signature makes of other operators' inputs.
    static void admit(const Args &args, size_t i, int alignment, const Footprint &y, const Footprint &x) {
        REQUIRE(args.x[i] != nullptr, kNullPointer, "x[{}] is NULL", i);
        REQUIRE(isAligned(args.x[i], alignment), kBadParam, "x[{}] is at {}, which is not a multiple of {} bytes", i,
                args.x[i], alignment);
        REQUIRE(!y.overlaps(args.y, x, args.x[i]), kBadParam, "y and x[{}] overlap in memory", i);
    }

    static Plan<Args> plan(const Device &device, const Tensor &y, const infiniopTensorDescriptor_t *x,
                           size_t num_inputs) {
        REQUIRE(num_inputs > 0, kBadParam, "num_inputs is 0; need 1 or more");
        REQUIRE_NOT_NULL(x);
        requireDtype(NAMED(y), kFloats);
        requireRank(NAMED(y), 2, 2);

        // The rows that hold a block are that block with zeros on both sides, so each element is written once.
        std::vector<Band> bands;
        size_t workspace = 0;
        int64_t top = 0;
        int64_t left = 0;
        for (size_t i = 0; i < num_inputs; ++i) {
            const std::string name = fmt::format("x[{}]", i);
            REQUIRE(x[i] != nullptr, kNullPointer, "the descriptor of {} is NULL", name);
            const Tensor &block = *x[i];
            requireSameDtype(NAMED(y), {named(name.c_str(), block)});
            requireRank(named(name.c_str(), block), 2, 2);
            REQUIRE(block.shape[0] <= y.shape[0] - top && block.shape[1] <= y.shape[1] - left, kBadShape,
                    "y is {}, too small for {} of shape {} at [{}, {}]", y.shape, name, block.shape, top, left);
            bands.push_back({gathering::planPad(device, y.narrowed(0, block.shape[0]), block, Dims{0, left},
                                                gathering::Rule::kConstant, 0),
                             top * y.strides[0] * sizeOf(y.dtype), footprintOf(block)});
            workspace = std::max(workspace, bands.back().pad.workspace);
            top += block.shape[0];
            left += block.shape[1];
        }
        REQUIRE(y.shape == (Dims{top, left}), kBadShape, "y is {}, but the inputs need [{}, {}]", y.shape, top, left);

        return {workspace,
                [bands, alignment = alignmentOf(y.dtype), written = footprintOf(y)](const Args &args, Context context) {
                    REQUIRE(args.x != nullptr, kNullPointer, "x is NULL");
                    for (size_t i = 0; i < bands.size(); ++i) {
                        if (!bands[i].source.empty()) admit(args, i, alignment, written, bands[i].source);
                    }
                    for (size_t i = 0; i < bands.size(); ++i)
                        bands[i].pad.run({advance(args.y, bands[i].offsetBytes), args.x[i]}, context);
                }};
    }
};

} // namespace

infiniStatus_t infiniopCreateBlockDiagDescriptor(infiniopHandle_t handle, infiniopBlockDiagDescriptor_t *desc_ptr,
                                                 infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t *x,
                                                 size_t num_inputs) {
    return create<BlockDiag>(handle, desc_ptr, y, x, num_inputs);
}

infiniStatus_t infiniopGetBlockDiagWorkspaceSize(infiniopBlockDiagDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopBlockDiag(infiniopBlockDiagDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                                 const void **x, void *stream) {
    return execute<BlockDiag>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyBlockDiagDescriptor(infiniopBlockDiagDescriptor_t desc) { return destroy(desc); }

OPERATOR(BlockDiag, BlockDiag::kSignature, .create = "x num_inputs", .run = "x");
