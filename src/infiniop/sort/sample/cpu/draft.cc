#include "infiniop/sort/sample/draft.h"

#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/sort/sample/cpu/kernels.h"
#include "infiniop/sort/sample/philox.h"

namespace infini::sample {
namespace {

int64_t draftAt(const Verification &p, const Verification::Args &args, int64_t row, int64_t i) {
    if (i == p.length()) return -1;
    return readIndex(args.drafts, row * p.drafts.strides[0] + i * p.drafts.strides[1], indexTypeOf(p.drafts.dtype));
}

void verifyRow(const Verification &p, const Verification::Args &args, const RowKernels &kernels, int64_t row,
               float *scratch) {
    const auto uniformAt = [&](int64_t i) {
        return uniformOf(p.rngState, args.rngState, row, i, Stream::kVerification);
    };
    const auto probsAt = [&](const void *data, const Tensor &layout, int64_t i) {
        return static_cast<const float *>(data) + row * layout.strides[0] + i * layout.strides[1];
    };
    const auto write = [&](int64_t i, int64_t token) {
        writeIndex(args.tokens, row * p.tokens.strides[0] + i * p.tokens.strides[1], indexTypeOf(p.tokens.dtype),
                   token);
    };
    const auto chance = [](float given) { return given > 0 ? std::min(given, 1.0F) : 0; };

    for (int64_t i = 0;; ++i) {
        const int64_t token = draftAt(p, args, row, i);
        const float *target = probsAt(args.target, p.target, i);
        const float *proposal = p.proposal && token >= 0 ? probsAt(args.proposal, *p.proposal, i) : nullptr;
        if (token >= 0 && uniformAt(i) * (proposal != nullptr ? chance(proposal[token]) : 1) < chance(target[token])) {
            write(i, token);
            continue;
        }
        write(i, kernels.drawResidual(target, proposal, token, p.vocabulary(), uniformAt(p.length()), scratch));
        if (p.accepted) writeIndex(args.accepted, row * p.accepted->strides[0], indexTypeOf(p.accepted->dtype), i);
        while (i < p.length()) write(++i, -1);
        return;
    }
}

Plan<Verification::Args> planVerificationOnCpu(const cpu::Device &device, const Verification &p) {
    const int64_t threadBytes = roundUp(p.vocabulary() * sizeOf(kF32), kWorkspaceAlignment);
    cpu::Work work{p.rows(), cpu::grainFor(3 * threadBytes)};
    work.maxThreads = cpu::threadsFor(work);
    return {static_cast<size_t>(threadBytes * work.maxThreads),
            [=, kernels = rowKernelsFor(device.isa)](const Verification::Args &args, Context context) {
                for (int64_t row = 0; row < p.rows(); ++row) {
                    for (int64_t i = 0; i < p.length(); ++i) p.range.require(draftAt(p, args, row, i));
                }
                cpu::parallelFor(work, [&](int64_t begin, int64_t end, int thread) {
                    auto *scratch = static_cast<float *>(context.from(thread * threadBytes).workspace);
                    for (int64_t row = begin; row < end; ++row) verifyRow(p, args, kernels, row, scratch);
                });
            }};
}

} // namespace
} // namespace infini::sample

BACKEND(sample, Verification, cpu, planVerificationOnCpu)
