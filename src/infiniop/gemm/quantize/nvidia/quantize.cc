#include "infiniop/gemm/quantize/quantize.h"

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/slots.h"
#include "infiniop/gemm/quantize/cuda/params.h"

namespace infini::quantize {
namespace {

Plan<Args> planNvidiaQuantize(const nvidia::Device &device, const Problem &p) {
    const int64_t packSize = kPackBytes / sizeOf(p.dtype);
    const Params sizes{
        .rows = p.rows.count(), .width = p.width, .packsPerRow = nvidia::divisorOf(ceilDiv(p.width, packSize))};
    const bool hasPacks = p.width % packSize == 0 && nvidia::keepsAlignment(p.rows, 0, packSize) &&
                          nvidia::keepsAlignment(p.rows, 1, packSize);
    const nvidia::Nest rows(p.rows);
    const int64_t packs = sizes.packsPerRow.value;
    const int team = packs <= 32 * kInFlight ? 32 : (packs <= 128 * kInFlight ? 128 : kThreads);
    const bool byRows = p.job == Job::kEncodeRows;
    const nvidia::LaunchShape shape(
        byRows ? ceilDiv(sizes.rows, kThreads / team) : ceilDiv(sizes.rows * packs, kThreads * kInFlight), kThreads);
    const char *type = nvidia::typeName(p.dtype);
    const std::string kernel = byRows
                                   ? fmt::format("quantize::encodeRows<{}, {}", type, team)
                                   : fmt::format("quantize::convertTensor<{}, {}", type, p.job == Job::kEncodeTensor);
    nvidia::ModuleSpec module{.file = "infiniop/gemm/quantize/cuda/convert.cuh"};
    for (const bool aligned : {false, hasPacks}) {
        module.kernels.push_back(fmt::format("{}, {}, {}>", kernel, aligned, rows.capacity()));
    }
    return {.run = [=, kernels = device.load(module)](const Args &args, Context context) {
        Params params = sizes;
        params.args = args;
        kernels[isAligned(args.values, kPackBytes) && isAligned(args.codes, packSize) ? 1 : 0].launch(
            shape, context.stream, &params, rows.data());
    }};
}

} // namespace
} // namespace infini::quantize

BACKEND(quantize, Problem, nvidia, planNvidiaQuantize)
