#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/devices/cpu/stream.h"
#include "infiniop/gemm/quantize/cpu/kernels.h"

namespace infini::quantize {
namespace {

Plan<Args> planCpuQuantize(const cpu::Device &device, const Problem &p) {
    const CpuKernels kernels = kernelsFor(device.isa, p.dtype);
    const int64_t bytes = sizeOf(p.dtype);
    if (p.job == Job::kEncodeRows) {
        return {.run = [=](const Args &args, Context /*context*/) {
            cpu::parallelFor(
                {p.rows.count(), cpu::grainFor(p.width * bytes)}, [&](int64_t begin, int64_t end, int /*thread*/) {
                    for (Cursor row(p.rows, begin); begin < end; ++begin, row.next()) {
                        const void *values = advance(args.values, row[1] * bytes);
                        const Scaling scaling = kernels.measure(values, p.width, args.zeros != nullptr);
                        kernels.encode(static_cast<int8_t *>(args.codes) + row[0], values, p.width, scaling);
                        args.scales[row[2]] = scaling.scale;
                        if (args.zeros != nullptr) args.zeros[row[2]] = scaling.zero;
                    }
                });
        }};
    }
    const int64_t count = p.rows.count() * p.width;
    const bool stream =
        p.job == Job::kDecodeTensor && device.shouldStream(count, bytes) && p.width * bytes >= cpu::kLeastStreamedBytes;
    return {.run = [=](const Args &args, Context /*context*/) {
        const Scaling scaling = Scaling::ofTensor(args);
        cpu::parallelFor({count, cpu::grainFor(bytes + 1)}, [&](int64_t begin, int64_t end, int /*thread*/) {
            forEachRun(p.rows, p.width, begin, end, [&](const Cursor &row, int64_t column, int64_t size) {
                int8_t *codes = static_cast<int8_t *>(args.codes) + row[0] + column;
                void *values = advance(args.values, (row[1] + column) * bytes);
                p.job == Job::kEncodeTensor ? kernels.encode(codes, values, size, scaling)
                                            : kernels.decode(values, codes, size, scaling.scale, stream);
            });
            cpu::finishStreaming(stream);
        });
        if (args.largest != nullptr) *args.scales = scaling.scale;
    }};
}

} // namespace
} // namespace infini::quantize

BACKEND(quantize, Problem, cpu, planCpuQuantize)
