#include "examples/llama/sampler.h"

namespace example {

Sampler::Sampler(const Device &device, const Sampling &sampling, const Generation &generation, const Tensor &logits)
    : device_(device), seed_(sampling.seed), logits_(logits), tokens_(INFINI_DTYPE_I32, {logits.shape()[0]}),
      seen_(logits.shape()[0]) {
    // These are the same for all rows here, but each could have its own.
    const auto reals = [](const std::vector<float> &values) {
        return Tensor::fromFloats(INFINI_DTYPE_F32, {values.size()}, values);
    };
    if (sampling.temperature != 0) {
        const int32_t topK = sampling.topK.value_or(generation.topK);
        inputs_.temperature = reals({sampling.temperature});
        inputs_.topK.emplace(INFINI_DTYPE_I32, Shape{}).upload(&topK);
        inputs_.topP = reals({sampling.topP.value_or(generation.topP)});
        inputs_.minP = reals({sampling.minP.value_or(generation.minP)});
        inputs_.rngState.emplace(INFINI_DTYPE_I64, Shape{seen_.size(), 2});
    }
    if (generation.repetitionPenalty != 1) {
        inputs_.penalties = reals({generation.repetitionPenalty, 0, 0});
        inputs_.tokenCounts.emplace(INFINI_DTYPE_I32, logits.shape());
    }
}

void Sampler::noteSeen(const Tensor &counts, Seen &seen, const Sequence &sequence) const {
    constexpr int32_t kSeen = -1; // Only a frequency penalty would need the true counts.
    if (seen.id == sequence.id && seen.length + 1 == sequence.tokens.size()) {
        counts.sliced(1, sequence.tokens.back(), 1).upload(&kSeen);
    } else {
        std::vector<int32_t> all(logits_.shape()[1]);
        for (const int32_t token : sequence.tokens) all[token] = kSeen;
        counts.upload(all.data());
    }
    seen = {sequence.id, sequence.tokens.size()};
}

std::vector<int32_t> Sampler::pick(std::span<const Sequence> batch) {
    const size_t rows = batch.size();
    SamplerInputs inputs = inputs_;
    if (inputs.rngState) {
        std::vector<uint64_t> state;
        for (const Sequence &sequence : batch) state.insert(state.end(), {seed_ + sequence.id, sequence.tokens.size()});
        inputs.rngState = inputs.rngState->sliced(0, 0, rows);
        inputs.rngState->upload(state.data());
    }
    if (inputs.tokenCounts) {
        const Tensor counts = inputs.tokenCounts->sliced(0, 0, rows);
        for (size_t i = 0; i < rows; ++i) noteSeen(counts.sliced(0, i, 1), seen_[i], batch[i]);
        inputs.tokenCounts = counts;
    }
    const auto [entry, isNew] = programs_.try_emplace(rows, device_);
    if (isNew) entry->second.sample(tokens_.sliced(0, 0, rows), logits_.sliced(0, 0, rows), inputs);
    entry->second.start();
    std::vector<int32_t> tokens(rows);
    check(infinirtMemcpyAsync(tokens.data(), tokens_.data(), rows * sizeof(int32_t), INFINIRT_MEMCPY_D2H,
                              device_.stream()));
    check(infinirtStreamSynchronize(device_.stream()));
    return tokens;
}

} // namespace example
