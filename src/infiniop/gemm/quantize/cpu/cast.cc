#include "infiniop/gemm/quantize/cast.h"
#include "infiniop/devices/cpu/converter.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/gemm/quantize/cpu/row_kernels.h"

namespace infini::quantize {
namespace {

PlanFor<F8Cast> planCpuCast(const cpu::Device &device, const F8Cast &p) {
    constexpr int64_t kPiece = 1024;
    const bool encodes = p.to == INFINI_DTYPE_F8;
    const cpu::Converter floats(device.isa, encodes ? p.from : p.to);
    const RowKernels kernels = rowKernelsFor(device.isa);
    const cpu::Work pieces{ceilDiv(p.count, kPiece), cpu::grainFor(kPiece * (sizeOf(p.to) + sizeOf(p.from)))};
    return {.run = [=](const F8Cast::Args &args, Context /*context*/) {
        cpu::parallelFor(pieces, [&](int64_t begin, int64_t end, int /*thread*/) {
            alignas(64) float values[kPiece];
            for (int64_t first = begin * kPiece; first < end * kPiece; first += kPiece) {
                const int64_t count = std::min(kPiece, p.count - first);
                if (encodes) {
                    floats.widen(values, args.x, first, count);
                    kernels.encodeF8(static_cast<int8_t *>(args.y) + first, values, count, 1);
                } else {
                    kernels.decodeF8(values, static_cast<const int8_t *>(args.x) + first, count);
                    floats.narrow(args.y, first, values, count);
                }
            }
        });
    }};
}

} // namespace
} // namespace infini::quantize

BACKEND(quantize, F8Cast, cpu, planCpuCast)
