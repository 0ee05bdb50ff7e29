#include "infiniop/core/operator.h"
#include "infiniop/sort/sample/sampler.h"

#include <infiniop/ops/sampler.h>

using namespace infini;

namespace {

struct Sampler {
    static constexpr Signature kSignature{"sampler",
                                          output("tokens"),
                                          output("logprobs").orAbsent(),
                                          output("top_tokens").orAbsent(),
                                          output("top_logprobs").orAbsent(),
                                          output("probs").orAbsent(),
                                          input("logits"),
                                          input("temperature").orAbsent(),
                                          input("top_k").orAbsent(),
                                          input("top_p").orAbsent(),
                                          input("min_p").orAbsent(),
                                          input("rng_state").orAbsent(),
                                          input("uniforms").orAbsent(),
                                          input("penalties").orAbsent(),
                                          input("token_counts").orAbsent(),
                                          input("logit_bias").orAbsent(),
                                          input("bitmask").orAbsent()};
    using Args = sample::SamplerArgs;

    static void requireTogether(Named a, Named b) {
        REQUIRE((a.tensor == nullptr) == (b.tensor == nullptr), kBadParam, "need both {} and {}, or neither", a.name,
                b.name);
    }

    static Plan<Args> plan(const Device &device, const Tensor &tokens, const Tensor *logprobs, const Tensor *top_tokens,
                           const Tensor *top_logprobs, const Tensor *probs, const Tensor &logits,
                           const Tensor *temperature, const Tensor *top_k, const Tensor *top_p, const Tensor *min_p,
                           const Tensor *rng_state, const Tensor *uniforms, const Tensor *penalties,
                           const Tensor *token_counts, const Tensor *logit_bias, const Tensor *bitmask) {
        requireDtype(NAMED(logits), kFloatsUpTo32);
        requireRank(NAMED(logits), 2, 2);
        sample::requireVocabulary(NAMED(tokens), NAMED(logits));
        const int64_t rows = logits.shape[0], vocabulary = logits.shape[1];
        for (const Named perRow : {NAMED(tokens), NAMED(logprobs)}) requireShape(perRow, Dims{rows}, NAMED(logits));
        requireShape(NAMED(probs), logits.shape, NAMED(logits));
        for (const Named reals : {NAMED(logprobs), NAMED(top_logprobs), NAMED(probs)}) requireDtype(reals, {kF32});

        requireTogether(NAMED(top_tokens), NAMED(top_logprobs));
        requireDtype(NAMED(top_tokens), kIndexTypes);
        requireRank(NAMED(top_tokens), 2, 2);
        if (top_tokens != nullptr) {
            const Dims shape{rows, std::min(top_tokens->shape[1], vocabulary)};
            for (const Named top : {NAMED(top_tokens), NAMED(top_logprobs)}) requireShape(top, shape, NAMED(logits));
        }

        requireTogether(NAMED(penalties), NAMED(token_counts));
        REQUIRE(rng_state == nullptr || uniforms == nullptr, kBadParam, "rng_state excludes uniforms");
        for (const Named filter : {NAMED(temperature), NAMED(top_k), NAMED(top_p), NAMED(min_p)}) {
            REQUIRE(filter.tensor == nullptr || rng_state != nullptr || uniforms != nullptr, kBadParam,
                    "{} needs rng_state or uniforms", filter.name);
        }

        const auto copyOf = [](const Tensor *tensor) { return tensor != nullptr ? *tensor : std::optional<Tensor>(); };
        const auto view = [](Named given, DtypeSet allowed, const Dims &shape) -> std::optional<Tensor> {
            if (given.tensor == nullptr) return {};
            requireDtype(given, allowed);
            const Tensor full{given.tensor->dtype, shape, Dims(shape.size())};
            return broadcast(given, {"its shape for these logits", &full});
        };
        const sample::Draw draw{.tokens = tokens,
                                .probs = copyOf(probs),
                                .logits = logits,
                                .temperature = view(NAMED(temperature), {kF32}, {rows}),
                                .topK = view(NAMED(top_k), kIndexTypes, {rows}),
                                .topP = view(NAMED(top_p), {kF32}, {rows}),
                                .minP = view(NAMED(min_p), {kF32}, {rows}),
                                .rngState = view(NAMED(rng_state), {kI64, INFINI_DTYPE_U64}, {rows, 2}),
                                .uniforms = view(NAMED(uniforms), {kF32}, {rows}),
                                .penalties = view(NAMED(penalties), {kF32}, {rows, 3}),
                                .counts = view(NAMED(token_counts), {kI32}, logits.shape),
                                .bias = view(NAMED(logit_bias), {kF32}, logits.shape),
                                .bitmask = view(NAMED(bitmask), {kI32}, {rows, ceilDiv(vocabulary, 32)})};
        // One word would broadcast, but is far more likely a mask for another vocabulary.
        REQUIRE(bitmask == nullptr || (bitmask->rank() > 0 && bitmask->shape.back() == ceilDiv(vocabulary, 32)),
                kBadShape, "bitmask is {}; need {} words in a row", bitmask->shape, ceilDiv(vocabulary, 32));
        return sample::planSampler(device, draw, {logprobs, top_tokens, top_logprobs});
    }
};

} // namespace

infiniStatus_t infiniopCreateSamplerDescriptor(
    infiniopHandle_t handle, infiniopSamplerDescriptor_t *desc_ptr, infiniopTensorDescriptor_t tokens,
    infiniopTensorDescriptor_t logprobs, infiniopTensorDescriptor_t top_tokens, infiniopTensorDescriptor_t top_logprobs,
    infiniopTensorDescriptor_t probs, infiniopTensorDescriptor_t logits, infiniopTensorDescriptor_t temperature,
    infiniopTensorDescriptor_t top_k, infiniopTensorDescriptor_t top_p, infiniopTensorDescriptor_t min_p,
    infiniopTensorDescriptor_t rng_state, infiniopTensorDescriptor_t uniforms, infiniopTensorDescriptor_t penalties,
    infiniopTensorDescriptor_t token_counts, infiniopTensorDescriptor_t logit_bias,
    infiniopTensorDescriptor_t bitmask) {
    return create<Sampler>(handle, desc_ptr, tokens, logprobs, top_tokens, top_logprobs, probs, logits, temperature,
                           top_k, top_p, min_p, rng_state, uniforms, penalties, token_counts, logit_bias, bitmask);
}

infiniStatus_t infiniopGetSamplerWorkspaceSize(infiniopSamplerDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopSampler(infiniopSamplerDescriptor_t desc, void *workspace, size_t workspace_size, void *tokens,
                               void *logprobs, void *top_tokens, void *top_logprobs, void *probs, const void *logits,
                               const void *temperature, const void *top_k, const void *top_p, const void *min_p,
                               const void *rng_state, const void *uniforms, const void *penalties,
                               const void *token_counts, const void *logit_bias, const void *bitmask, void *stream) {
    return execute<Sampler>(desc, {workspace, workspace_size}, stream, tokens, logprobs, top_tokens, top_logprobs,
                            probs, logits, temperature, top_k, top_p, min_p, rng_state, uniforms, penalties,
                            token_counts, logit_bias, bitmask);
}

infiniStatus_t infiniopDestroySamplerDescriptor(infiniopSamplerDescriptor_t desc) { return destroy(desc); }

OPERATOR(Sampler, Sampler::kSignature);
