#include "infiniop/elementwise/blas1/blas1.h"

#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/devices/nvidia/device.h"
#include "infiniop/elementwise/blas1/cuda/params.h"

namespace infini::blas1 {
namespace {

nvidia::Kernel loadKernel(const nvidia::Device &device, const std::string &name) {
    return device.load({.file = "infiniop/elementwise/blas1/cuda/blas1.cuh", .kernels = {name}})[0];
}

Plan<Args> planNvidiaUpdate(const nvidia::Device &device, const Update &update) {
    const int64_t packSize = kPackBytes / sizeOf(update.dtype);
    // A vector that starts inside a pack may need one more slot.
    const nvidia::LaunchShape shape(ceilDiv(update.count + packSize - 1, packSize * kSlotsPerThread * kThreads),
                                    kThreads);
    const nvidia::Kernel kernel =
        loadKernel(device, fmt::format("blas1::update<blas1::{}, {}, {}>", update.formula,
                                       nvidia::typeName(update.dtype), update.xStride == 1 && update.yStride == 1));
    return {.run = [=](const Args &args, Context context) {
        const Params params{args, update.count, update.xStride, update.yStride};
        kernel.launch(shape, context.stream, &params);
    }};
}

Plan<Args> planNvidiaConstruction(const nvidia::Device &device, const Construction &construction) {
    const nvidia::Kernel kernel = loadKernel(device, fmt::format("blas1::construct<blas1::{}, {}>",
                                                                 construction.modified ? "ModifiedGivens" : "Givens",
                                                                 nvidia::typeName(construction.dtype)));
    return {.run = [kernel, underflow = construction.underflow()](const Args &args, Context context) {
        kernel.launch({1, 1}, context.stream, &args, &underflow);
    }};
}

} // namespace
} // namespace infini::blas1

BACKEND(blas1, Update, nvidia, planNvidiaUpdate)
BACKEND(blas1, Construction, nvidia, planNvidiaConstruction)
