#include "infiniop/composite/moe/experts/experts.h"

#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/elementwise/check/check.h"
#include "infiniop/gemm/dense/cpu/kernels.h"

namespace infini::experts {
namespace {

PlanFor<Mixing> mixOnCpu(const cpu::Device &device, const TypedMixing &p) {
    const auto add = gemm::kernelsFor(device.isa, kF32).finishRow;
    const auto narrow = gemm::kernelsFor(device.isa, p.dtype).finishRow;
    const cpu::Work work{p.tokens, cpu::grainFor(int64_t{4} * p.width * p.routesPerToken)};
    const auto check = indices::planCheck(device, p.experts, indices::kInt32, p.tokens * p.routesPerToken);
    return {.run = [=](const Mixing::Args &args, Context context) {
        check.run(args.ids, context);
        cpu::parallelFor(work, [&](int64_t begin, int64_t end, int /*thread*/) {
            constexpr int kPiece = 2048;
            for (int64_t token = begin; token < end; ++token) {
                for (int first = 0; first < p.width; first += kPiece) {
                    const int count = std::min(kPiece, p.width - first);
                    float sums[kPiece];
                    std::fill_n(sums, count, 0.0F);
                    for (int64_t route = token * p.routesPerToken; route < (token + 1) * p.routesPerToken; ++route) {
                        if (p.counts(args, route))
                            add(sums, args.outputs + route * p.outputPitch + first, count, 1, 0, args.weights[route],
                                1);
                    }
                    narrow(advance(args.y, (token * p.yPitch + first) * sizeOf(p.dtype)), sums, count, 1, 0, 1, 0);
                }
            }
        });
    }};
}

PlanFor<Upload> uploadToCpu(const cpu::Device & /*device*/, const Upload &problem) {
    return {.run = [problem](const Upload::Args &args, Context /*context*/) {
        std::copy_n(args.pointers, problem.count, args.table);
    }};
}

} // namespace
} // namespace infini::experts

BACKEND(experts, TypedMixing, cpu, mixOnCpu)
BACKEND(experts, Upload, cpu, uploadToCpu)
