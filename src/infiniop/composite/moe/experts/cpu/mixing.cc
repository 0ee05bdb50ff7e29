#include "infiniop/composite/moe/experts/experts.h"

#include "infiniop/devices/cpu/converter.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/elementwise/check/check.h"

namespace infini::experts {
namespace {

PlanFor<Mixing> planMixing(const cpu::Device &device, const TypedMixing &p) {
    const cpu::Converter data(device.isa, p.dtype);
    const cpu::Work work{p.tokens, cpu::grainFor(int64_t{4} * p.width * p.topk)};
    const auto check = indices::planCheck(device, p.experts, indices::kInt32, p.tokens * p.topk);
    return {.run = [=](const Mixing::Args &args, Context context) {
        check.run(args.ids, context);
        cpu::parallelFor(work, [&](int64_t begin, int64_t end, int /*thread*/) {
            constexpr int kPiece = 2048;
            for (int64_t token = begin; token < end; ++token) {
                for (int first = 0; first < p.width; first += kPiece) {
                    const int count = std::min(kPiece, p.width - first);
                    float sums[kPiece];
                    std::fill_n(sums, count, 0.0F);
                    for (int64_t route = token * p.topk; route < (token + 1) * p.topk; ++route) {
                        if (!p.counts(args, route)) continue;
                        const float weight = args.weights[route];
                        const float *output = args.outputs + route * p.outputPitch + first;
                        for (int i = 0; i < count; ++i) sums[i] += weight * output[i];
                    }
                    data.narrow(args.y, token * p.yPitch + first, sums, count);
                }
            }
        });
    }};
}

} // namespace
} // namespace infini::experts

BACKEND(experts, TypedMixing, cpu, planMixing)
