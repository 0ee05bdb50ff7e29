#include "infiniop/ops/embedding/lookup.h"

#include "infiniop/copy/cpu/kernels.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/devices/cpu/stream.h"

namespace infini::embedding {
namespace {

PlanFor<Lookup> planCpu(const cpu::Device &device, const Lookup &lookup) {
    const copy::RunKernel copyRow = copy::kernelsFor(device.isa, lookup.elementBytes).run;
    const int64_t rowBytes = lookup.row.extent * lookup.elementBytes;
    const bool stream =
        rowBytes >= cpu::kLeastStreamedBytes && device.shouldStream(lookup.tokens.count(), 2 * rowBytes);
    const cpu::Work work{lookup.tokens.count(), cpu::grainFor(2 * rowBytes)};

    return {.run = [=](const Lookup::Args &args, Context /*context*/) {
        cpu::parallelFor(work, [&](int64_t begin, int64_t end, int /*thread*/) {
            for (Cursor token(lookup.tokens, begin); begin < end; token.next(), ++begin) {
                const int64_t index = lookup.indexType == kI32 ? static_cast<const int32_t *>(args.indices)[token[1]]
                                                               : static_cast<const int64_t *>(args.indices)[token[1]];
                if (index < 0 || index >= lookup.vocabulary) continue;
                copyRow(advance(args.output, token[0] * lookup.elementBytes), lookup.row.strides[0],
                        advance(args.weight, index * lookup.weightPitch * lookup.elementBytes), lookup.row.strides[1],
                        lookup.row.extent, stream);
            }
            cpu::finishStreaming(stream);
        });
    }};
}

} // namespace
} // namespace infini::embedding

BACKEND(embedding, Lookup, cpu, planCpu)
