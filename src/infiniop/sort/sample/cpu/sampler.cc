#include "infiniop/sort/sample/sampler.h"
#include "infiniop/devices/cpu/converter.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/sort/sample/cpu/kernels.h"
#include "infiniop/sort/sample/philox.h"

#include <cmath>

namespace infini::sample {
namespace {

void requireInDomain(const Domain &domain, const SamplerArgs &args) {
    const float *values = static_cast<const float *>(args.*domain.data) + domain.offset;
    for (int64_t row = 0; row < domain.values.shape[0]; ++row) {
        const double value = values[row * domain.values.strides[0]];
        const double rounded = std::min<double>(value < 0 ? std::floor(value) : std::ceil(value), kUnbounded);
        REQUIRE(rounded >= static_cast<double>(domain.least) && rounded <= static_cast<double>(domain.most), kBadParam,
                "{} is {} in row {}; need {}", domain.name(), static_cast<float>(value), row, domain.need);
    }
}

DrawRow drawRowOf(const Draw &p, const SamplerArgs &args, int64_t row) {
    const auto at = [&]<class T>(T *data, const std::optional<Tensor> &layout) -> T * {
        return layout ? data + row * layout->strides[0] : nullptr;
    };
    const auto real = [&](const void *data, const std::optional<Tensor> &layout, float otherwise, int column = 0) {
        return layout ? at(static_cast<const float *>(data), layout)[column * layout->strides.back()] : otherwise;
    };
    return {.counts = at(static_cast<const int32_t *>(args.counts), p.counts),
            .bias = at(static_cast<const float *>(args.bias), p.bias),
            .bitmask = at(static_cast<const uint32_t *>(args.bitmask), p.bitmask),
            .probs = at(static_cast<float *>(args.probs), p.probs),
            .repetition = real(args.penalties, p.penalties, 1, 0),
            .frequency = real(args.penalties, p.penalties, 0, 1),
            .presence = real(args.penalties, p.penalties, 0, 2),
            .temperature = real(args.temperature, p.temperature, p.isGreedy() ? 0 : 1),
            .topP = real(args.topP, p.topP, 1),
            .minP = real(args.minP, p.minP, 0),
            .topK = p.topK ? readIndex(args.topK, row * p.topK->strides[0], indexTypeOf(p.topK->dtype)) : 0,
            .uniform = p.rngState ? uniformOf(*p.rngState, args.rngState, row, 0, Stream::kSampler)
                                  : real(args.uniforms, p.uniforms, 0)};
}

Plan<SamplerArgs> planDraw(const cpu::Device &device, const Draw &p) {
    const int64_t vocabulary = p.vocabulary();
    const int64_t listBytes = listPitchOf(vocabulary) * sizeOf(kF32);
    const size_t threadBytes = roundUp((p.isGreedy() ? 1 : 4) * listBytes, kWorkspaceAlignment);
    cpu::Work work{p.rows(), cpu::grainFor(4 * listBytes)};
    work.maxThreads = cpu::threadsFor(work);

    return {threadBytes * work.maxThreads,
            [=, domains = p.domains(), kernels = rowKernelsFor(device.isa), type = indexTypeOf(p.tokens.dtype),
             logits = cpu::Converter(device.isa, p.logits.dtype)](const SamplerArgs &args, Context context) {
                for (const Domain &domain : domains) requireInDomain(domain, args);
                cpu::parallelFor(work, [&](int64_t begin, int64_t end, int thread) {
                    auto *scores = static_cast<float *>(context.from(thread * threadBytes).workspace);
                    for (int64_t row = begin; row < end; ++row) {
                        logits.widen(scores, args.logits, row * p.logits.strides[0], vocabulary);
                        writeIndex(args.tokens, row * p.tokens.strides[0], type,
                                   kernels.draw(scores, vocabulary, drawRowOf(p, args, row)));
                    }
                });
            }};
}

} // namespace
} // namespace infini::sample

BACKEND(sample, Draw, cpu, planDraw)
