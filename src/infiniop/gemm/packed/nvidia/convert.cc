#include "infiniop/gemm/packed/nvidia/convert.h"

#include "infiniop/devices/nvidia/slots.h"
#include "infiniop/gemm/packed/cuda/params.h"

namespace infini::packed {
namespace {

constexpr std::string_view kExpandFile = "infiniop/gemm/packed/cuda/expand.cuh";
constexpr std::string_view kReorderFile = "infiniop/gemm/packed/cuda/reorder.cuh";

std::string nameOf(Packing packing) { return fmt::format("packed::Packing({})", static_cast<int>(packing)); }

// A kernel over `lines` of `across` items each, of which a block takes `perBlock`.
class Converter {
public:
    Converter(const nvidia::Device &device, std::string_view file, const std::string &name, int64_t lines,
              int64_t across, int perBlock)
        : across_(nvidia::divisorOf(across)), count_(lines * across),
          shape_(ceilDiv(count_, perBlock), kConvertThreads),
          kernel_(device.load({.file = file, .kernels = {name}})[0]) {}

    template <class... More>
    void launch(void *y, const Format &format, const Weights &weights, bool aligned, Context context,
                const More *...more) const {
        const ExpandParams params{format, weights, y, across_, count_, aligned};
        kernel_.launch(shape_, context.stream, &params, more...);
    }

private:
    Divisor across_;
    int64_t count_;
    nvidia::LaunchShape shape_;
    nvidia::Kernel kernel_;
};

PlanFor<Expansion> planNvidiaExpansion(const nvidia::Device &device, const Expansion &problem) {
    const Format format = problem.format;
    if (format.isByColumns()) {
        return {.run = [format, expand = planExpandedColumns(device, problem.dtype, format)](
                           const Expansion::Args &args, Context context) {
            expand.run({args.y, args.weights, format}, context);
        }};
    }
    const Converter rows(
        device, kExpandFile,
        fmt::format("packed::expandRows<{}, {}>", nameOf(format.packing), nvidia::typeName(problem.dtype)),
        ceilDiv(format.sizeK, 8), ceilDiv(format.columns, 8), kConvertThreads);
    return {.run = [=](const Expansion::Args &args, Context context) {
        const bool aligned =
            format.columns % 8 == 0 && nvidia::startPacks(args.y, args.weights.codes, args.weights.scales);
        rows.launch(args.y, format, args.weights, aligned, context);
    }};
}

PlanFor<Repacking> planNvidiaRepacking(const nvidia::Device &device, const Repacking &problem) {
    const Format from = problem.from;
    const Converter regions(
        device, kReorderFile,
        fmt::format("packed::repack<{}, {}, {}>", nameOf(from.packing), nameOf(problem.to), from.bits),
        ceilDiv(from.sizeK, kRepackedK), ceilDiv(from.columns, kRepackedWidth), 1);
    return {.run = [=](const Repacking::Args &args, Context context) {
        regions.launch(args.y, from, {args.codes}, false, context, &args.rows);
    }};
}

} // namespace

Plan<PermuteArgs> planPermute(const nvidia::Device &device, const Problem &p, const IndexRange &range) {
    const int64_t count = p.rows * p.format.sizeK;
    const nvidia::LaunchShape shape(ceilDiv(count, kConvertThreads), kConvertThreads);
    const nvidia::Kernel kernel = device.load({.file = kReorderFile, .kernels = {"packed::reorder"}})[0];
    return {.run = [=, xPitch = p.xPitch, sizeK = nvidia::divisorOf(p.format.sizeK)](const PermuteArgs &args,
                                                                                     Context context) {
        kernel.launch(shape, context.stream, &args.y, &args.x, &args.permutation, &count, &xPitch, &sizeK, &range);
    }};
}

std::string columnTypeOf(Packing packing, Dtype dtype) {
    const char *type = nvidia::typeName(dtype);
    if (packing == Packing::kPlain) return fmt::format("packed::PlainColumn<{}>", type);
    if (packing == Packing::kMxfp4) return fmt::format("packed::Mxfp4Column<{}>", type);
    return fmt::format("packed::AnyColumn<{}, {}>", nameOf(packing), type);
}

Plan<ColumnExpansion> planExpandedColumns(const nvidia::Device &device, Dtype dtype, const Format &format) {
    const char *type = nvidia::typeName(dtype);
    const Converter packs(
        device, kExpandFile, fmt::format("packed::expandColumns<{}, {}>", columnTypeOf(format.packing, dtype), type),
        format.columns, ceilDiv(format.sizeK, kPackBytes / sizeOf(dtype)), kConvertThreads * kExpandedPacks);
    return {.run = [=](const ColumnExpansion &args, Context context) {
        const bool aligned = nvidia::startPacks(args.y, args.weights.codes);
        packs.launch(args.y, args.format, args.weights, aligned, context);
    }};
}

} // namespace infini::packed

BACKEND(packed, Expansion, nvidia, planNvidiaExpansion)
BACKEND(packed, Repacking, nvidia, planNvidiaRepacking)
