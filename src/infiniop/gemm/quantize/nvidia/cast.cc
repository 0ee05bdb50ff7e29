#include "infiniop/gemm/quantize/cast.h"

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/gemm/quantize/cuda/params.h"

namespace infini::quantize {
namespace {

PlanFor<F8Cast> planNvidiaCast(const nvidia::Device &device, const F8Cast &p) {
    const bool encodes = p.to == INFINI_DTYPE_F8;
    const Dtype dtype = encodes ? p.from : p.to;
    const nvidia::LaunchShape shape(ceilDiv(p.count, kInFlight * kThreads * kPackBytes / sizeOf(dtype)), kThreads);
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/gemm/quantize/cuda/cast.cuh",
                     .kernels = {fmt::format("quantize::castF8<{}, {}>", nvidia::typeName(dtype), encodes)}})[0];
    return {.run = [=](const F8Cast::Args &args, Context context) {
        void *const x = const_cast<void *>(args.x);
        const CastParams params{.values = encodes ? x : args.y, .codes = encodes ? args.y : x, .count = p.count};
        kernel.launch(shape, context.stream, &params);
    }};
}

} // namespace
} // namespace infini::quantize

BACKEND(quantize, F8Cast, nvidia, planNvidiaCast)
