// Sampling with every parameter on the device, as ops/sampler.h describes it.
#pragma once

#include "infiniop/sort/sample/sample.h"

namespace infini::sample {

struct SamplerArgs {
    void *tokens, *logprobs, *topTokens, *topLogprobs, *probs;
    const void *logits, *temperature, *topK, *topP, *minP, *rngState, *uniforms;
    const void *penalties, *counts, *bias, *bitmask;
};

// The values of a parameter, which are valid if they lie in [least, most] after rounding away from zero. That lets a
// device report one as it does an index.
struct Domain {
    std::string_view name() const { return {roundedName, std::string_view(roundedName).find(',')}; }

    const char *roundedName, *need;
    int64_t least, most;
    const void *SamplerArgs::*data;
    Tensor values = {}; // [B]
    int64_t offset = 0;
};

// All but the log-probabilities. The inputs have their full shapes.
struct Draw {
    using Args = SamplerArgs;

    Tensor tokens;
    std::optional<Tensor> probs;
    Tensor logits;
    std::optional<Tensor> temperature, topK, topP, minP, rngState, uniforms;
    std::optional<Tensor> penalties, counts, bias, bitmask;

    int64_t rows() const { return logits.shape[0]; }
    int64_t vocabulary() const { return logits.shape[1]; }
    bool isGreedy() const { return !rngState && !uniforms; }
    // Of the parameters that it has.
    std::vector<Domain> domains() const;
};

// Each may be null.
struct Logprobs {
    const Tensor *ofTokens, *topTokens, *top;
};

// Takes any strides. A back end gets dense rows along the vocabulary.
Plan<SamplerArgs> planSampler(const Device &device, Draw draw, const Logprobs &logprobs);

} // namespace infini::sample
