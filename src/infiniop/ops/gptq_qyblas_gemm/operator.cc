#include "infiniop/core/operator.h"
#include "infiniop/gemm/packed/packed.h"

#include <infiniop/ops/gptq_qyblas_gemm.h>

using namespace infini;

namespace {

class GptqQyblasGemm {
public:
    static constexpr Signature kSignature{"gptq_qyblas_gemm", output("out"),     input("a"),
                                          input("b"),         input("b_scales"), input("b_zeros").orNull()};
    struct Args {
        void *out;
        const void *a, *b, *scales, *zeros;
        int64_t type, bits;
    };

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &a, const Tensor &b,
                           const Tensor &b_scales, const Tensor *b_zeros) {
        for (const Named operand : {NAMED(out), NAMED(a), NAMED(b), NAMED(b_scales)}) requireRank(operand, 2, 2);
        requireDtype(NAMED(a), kHalves);
        requireSameDtype(NAMED(a), {NAMED(out)});
        requireDtype(NAMED(b), {INFINI_DTYPE_U8, INFINI_DTYPE_I8, INFINI_DTYPE_F8});
        requireDtype(NAMED(b_scales), kFloatsUpTo32);
        const int sizeK = widthOf(NAMED(a), 1);
        const int columns = widthOf(NAMED(out), 1);
        requireShape(NAMED(out), Dims{a.shape[0], columns}, NAMED(a));
        const bool hasPairs = b.dtype == INFINI_DTYPE_U8 && 2 * b.shape[0] == sizeK;
        requireShape(NAMED(b), Dims{hasPairs ? sizeK / 2 : sizeK, columns}, NAMED(a));
        if (hasPairs) requireDense({NAMED(b)});

        const packed::Format codes{.packing = packed::Packing::kStrided,
                                   .bits = hasPairs ? 4 : 8,
                                   .sizeK = sizeK,
                                   .columns = columns,
                                   .code =
                                       b.dtype == INFINI_DTYPE_U8
                                           ? packed::Code::kUnsigned
                                           : (b.dtype == INFINI_DTYPE_I8 ? packed::Code::kSigned : packed::Code::kF8),
                                   .rowStride = hasPairs ? columns : b.strides[0],
                                   .columnStride = hasPairs ? 1 : b.strides[1],
                                   .scales = {realTypeOf(b_scales.dtype)},
                                   .zeros = {realTypeOf(b_zeros != nullptr ? b_zeros->dtype : kF32)}};
        const Plan<packed::Args> product = packed::plan(device, out, a, {{.format = codes}});
        return {product.workspace,
                [=, zeros = b_zeros != nullptr ? *b_zeros : Tensor{}](const Args &args, Context context) {
                    REQUIRE(args.type >= 0 && args.type <= 3 && args.bits == codes.bits &&
                                (args.type == 0) == (b.dtype == INFINI_DTYPE_U8),
                            kBadParam, "quant_type is {} and bit is {}, which does not suit a b of {} {}", args.type,
                            args.bits, b.dtype, b.shape);
                    const packed::Format format =
                        args.type == 0 ? withGroups(codes, b_scales, zeros, args.zeros)
                                       : (args.type == 1 ? withChannels(codes, b_scales) : withBlocks(codes, b_scales));
                    product.run({.y = args.out,
                                 .x = args.a,
                                 .weights = {args.b, args.scales, args.type == 0 ? args.zeros : nullptr},
                                 .format = &format},
                                context);
                }};
    }

private:
    static packed::Grid gridOf(const Tensor &t, int groupDim) {
        return {realTypeOf(t.dtype), t.strides[groupDim], t.strides[1 - groupDim]};
    }

    static packed::Format withGroups(packed::Format format, const Tensor &scales, const Tensor &zeros,
                                     const void *b_zeros) {
        REQUIRE(scales.shape[0] > 0 && format.sizeK % scales.shape[0] == 0 && scales.shape[1] == format.columns &&
                    zeros.shape == scales.shape,
                kBadShape, "b_scales is {} and b_zeros is {}; quant_type 0 needs both [G, {}], where G divides {}",
                scales.shape, zeros.shape, format.columns, format.sizeK);
        requireDtype({"b_zeros", &zeros}, kFloatsUpTo32);
        REQUIRE_NOT_NULL(b_zeros);
        requireAligned("b_zeros", b_zeros, sizeOf(zeros.dtype));
        format.groups = static_cast<int>(scales.shape[0]);
        format.groupSize = format.sizeK / format.groups;
        format.scales = gridOf(scales, 0);
        format.zeros = gridOf(zeros, 0);
        return format;
    }

    static packed::Format withChannels(packed::Format format, const Tensor &scales) {
        REQUIRE(scales.elements() == format.columns && std::ranges::count(scales.shape, 1) > 0, kBadShape,
                "b_scales is {0}; quant_type 1 needs [1, {1}] or [{1}, 1]", scales.shape, format.columns);
        format.groupSize = format.sizeK;
        format.scales = gridOf(scales, scales.shape[0] == 1 ? 0 : 1);
        return format;
    }

    static packed::Format withBlocks(packed::Format format, const Tensor &scales) {
        for (const int side : {128, 64, 32}) {
            if (scales.shape[0] != ceilDiv(format.columns, side) || scales.shape[1] != ceilDiv(format.sizeK, side))
                continue;
            format.groups = static_cast<int>(scales.shape[1]);
            format.groupSize = format.groupWidth = side;
            format.scales = gridOf(scales, 1);
            return format;
        }
        fail(kBadShape, "b_scales is {}; need one for each block of 128, 64 or 32 of [{}, {}]", scales.shape,
             format.columns, format.sizeK);
    }
};

} // namespace

infiniStatus_t infiniopCreateGptqQyblasGemmDescriptor(infiniopHandle_t handle,
                                                      infiniopGptqQyblasGemmDescriptor_t *desc_ptr,
                                                      infiniopTensorDescriptor_t out, infiniopTensorDescriptor_t a,
                                                      infiniopTensorDescriptor_t b, infiniopTensorDescriptor_t b_scales,
                                                      infiniopTensorDescriptor_t b_zeros) {
    return create<GptqQyblasGemm>(handle, desc_ptr, out, a, b, b_scales, b_zeros);
}

infiniStatus_t infiniopGetGptqQyblasGemmWorkspaceSize(infiniopGptqQyblasGemmDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopGptqQyblasGemm(infiniopGptqQyblasGemmDescriptor_t desc, void *workspace, size_t workspace_size,
                                      void *out, const void *a, const void *b, void *b_scale, void *b_zero,
                                      int64_t quant_type, int64_t bit, void *stream) {
    return execute<GptqQyblasGemm>(desc, {workspace, workspace_size}, stream, out, a, b, b_scale, b_zero, quant_type,
                                   bit);
}

infiniStatus_t infiniopDestroyGptqQyblasGemmDescriptor(infiniopGptqQyblasGemmDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(GptqQyblasGemm, GptqQyblasGemm::kSignature, .run = "* * * *b_scale *b_zero quant_type bit");
