#include "examples/llama/network.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace example {
namespace {

class PassBuilder {
public:
    PassBuilder(const Device &device, const Network &network, PassShape shape, const PassInputs &inputs)
        : device_(device), network_(network), c_(network.config), shape_(shape), inputs_(inputs), program_(device) {}

    Program build() {
        embed();
        for (size_t i = 0; i < c_.layers.size(); ++i) {
            const Weights::Layer &layer = network_.weights.layers[i];
            attend(layer, network_.caches[i], c_.layers[i].window);
            std::visit([&](const auto &block) { feedForward(layer, block); }, layer.feedForward);
        }
        predict();
        return program_;
    }

private:
    Tensor rows(const Tensor &all) const { return all.sliced(0, 0, shape_.tokens()); }
    Tensor number(float value) const { return Tensor::fromFloats(network_.logits.dtype(), {}, {&value, 1}); }

    void embed() {
        program_.embedding(state_, inputs_.ids, network_.weights.embeddings);
        if (c_.isGemma)
            program_.evaluate("y = x * s", state_,
                              {{"x", state_}, {"s", number(std::sqrt(static_cast<float>(c_.width)))}});
    }

    void attend(const Weights::Layer &layer, const PagedCache &cache, size_t window) {
        projectState(qkv_, layer.attentionNorm, layer.qkv, {layer.qkvBias});
        const Tensor heads = qkv_.inParts(c_.headSize);
        const Tensor q = heads.sliced(1, 0, c_.heads), out = attended_.inParts(c_.headSize);
        program_.normRopeCaching(q, heads.sliced(1, c_.heads, c_.kvHeads),
                                 heads.sliced(1, c_.heads + c_.kvHeads, c_.kvHeads), cache, inputs_.positions,
                                 inputs_.slots, window > 0 ? network_.windowRope : network_.rope,
                                 {layer.queryNorm, layer.keyNorm, c_.epsilon, c_.isGemma ? 1.0F : 0.0F});

        // The prompts and the single tokens go apart, so that each get the kernel that suits them.
        const auto attendTo = [&](size_t firstToken, size_t tokens, size_t first, size_t sequences, bool isPacked) {
            const auto view = [&](const Tensor &x) {
                const Tensor own = x.sliced(0, firstToken, tokens);
                return isPacked ? own : own.inGroups(tokens / sequences).permuted({0, 2, 1, 3});
            };
            program_.attention(view(out), view(q), cache, inputs_.lengths.sliced(0, first, sequences),
                               inputs_.tables.sliced(0, first, sequences),
                               isPacked ? std::optional(inputs_.starts) : std::nullopt, c_.attentionScale, window);
        };
        if (shape_.prompts > 0) attendTo(0, shape_.promptTokens, 0, shape_.prompts, shape_.prompts > 1);
        if (shape_.decoding > 0) attendTo(shape_.promptTokens, shape_.decoding, shape_.prompts, shape_.decoding, false);
        addToState(layer.output, attended_, layer.outputBias, layer.afterAttention);
    }

    void feedForward(const Weights::Layer &layer, const Weights::Dense &block) {
        if (fuses(block.gateUp)) {
            const auto gate = c_.isGemma ? INFINIOP_GEMM_ACTIVATION_GEGLU_TANH : INFINIOP_GEMM_ACTIVATION_SWIGLU;
            projectState(gated_, layer.feedForwardNorm, block.gateUp, {.activation = gate});
        } else {
            projectState(gateUp_, layer.feedForwardNorm, block.gateUp);
            gate();
        }
        addToState(block.down, gated_, {}, layer.afterFeedForward);
    }

    void gate() {
        if (!c_.isGemma) return program_.siluAndMul(gated_, gateUp_);
        program_.evaluate("y = gelutanh(gate) * up", gated_,
                          {{"gate", gateUp_.sliced(1, 0, c_.inner)}, {"up", gateUp_.sliced(1, c_.inner, c_.inner)}});
    }

    void feedForward(const Weights::Layer &layer, const Weights::Experts &block) {
        normalise(layer.feedForwardNorm);
        program_.gemm(scores_, normed_, block.router.permuted({1, 0}));
        program_.route(routes_, scores_, c_.experts.renormalises);
        program_.experts(update_, normed_, routes_, block.gateUp, block.down);
        sumShares(update_);
        hasUpdate_ = true;
    }

    void normalise(const Tensor &weight) {
        if (std::exchange(hasUpdate_, false)) return program_.addRmsNorm(normed_, state_, update_, weight, c_.epsilon);
        program_.rmsNorm(normed_, state_, weight, c_.epsilon);
    }

    bool fuses(const Linear &linear) const { return linear.fuses(device_, shape_.tokens()); }

    // y = epilogue(linear(x)). Unless it fuses, there is only a bias.
    void project(const Tensor &y, const Tensor &x, const Linear &linear, const Epilogue &epilogue) {
        if (!fuses(linear)) return linear.apply(program_, y, x, epilogue.bias);
        program_.scaledGemm(y, linear.wantsF8(shape_.tokens()) ? quantise(x, {}) : Matrix{x}, linear.whole(), epilogue);
    }

    // The same of the normalised state.
    void projectState(const Tensor &y, const Tensor &normWeight, const Linear &linear, const Epilogue &epilogue = {}) {
        if (hasUpdate_ || !fuses(linear)) {
            normalise(normWeight);
            project(y, normed_, linear, epilogue);
        } else if (linear.wantsF8(shape_.tokens())) {
            program_.scaledGemm(y, quantise(state_, normWeight), linear.whole(), epilogue);
        } else {
            program_.rmsNormGemm(y, state_, normWeight, c_.epsilon, linear.whole(), epilogue);
        }
    }

    Matrix quantise(const Tensor &x, const std::optional<Tensor> &normWeight) {
        Matrix codes{all_.codes.sliced(0, 0, x.elements()).reshaped(x.shape()), rows(all_.scales)};
        program_.quantise(codes, x, normWeight, normWeight ? c_.epsilon : 0);
        return codes;
    }

    // state += norm(linear(x) + bias), where each rank has a share of the product. If the GEMM cannot do the sum, the
    // next norm does.
    void addToState(const Linear &linear, const Tensor &x, const std::optional<Tensor> &bias,
                    const std::optional<Tensor> &norm) {
        if (fuses(linear) && !norm && network_.team.communicator() == nullptr)
            return project(state_, x, linear, {.bias = bias, .residual = state_});
        project(update_, x, linear, {network_.team.leads() ? bias : std::nullopt});
        sumShares(update_);
        if (norm) program_.rmsNorm(update_, update_, *norm, c_.epsilon);
        hasUpdate_ = true;
    }

    void sumShares(const Tensor &x) {
        if (network_.team.communicator() != nullptr) program_.allReduce(x, network_.team.communicator());
    }

    void predict() {
        normalise(network_.weights.finalNorm);
        const Tensor last = shape_.prompts > 0 ? update_.sliced(0, 0, shape_.sequences()) : normed_;
        if (shape_.prompts > 0) program_.embedding(last, inputs_.lasts, normed_);
        const Tensor logits = network_.logits.sliced(0, 0, shape_.sequences());
        program_.gemm(logits, last, network_.weights.head.permuted({1, 0}));
        if (c_.logitCap != 0)
            program_.evaluate("y = cap * tanh(x / cap)", logits, {{"x", logits}, {"cap", number(c_.logitCap)}});
    }

    const Device &device_;
    const Network &network_;
    const Config &c_;
    const PassShape shape_;
    const PassInputs &inputs_;
    Program program_;
    const Activations &all_ = network_.activations;
    const Tensor state_ = rows(all_.state), normed_ = rows(all_.normed), update_ = rows(all_.update);
    const Tensor qkv_ = rows(all_.qkv), attended_ = rows(all_.attended);
    const Tensor gateUp_ = rows(all_.gateUp), gated_ = rows(all_.gated), scores_ = rows(all_.scores);
    const Routes routes_{rows(all_.routes.experts), rows(all_.routes.weights)};
    bool hasUpdate_ = false; // That is yet to be added to the state.
};

} // namespace

Activations::Activations(const Config &c, infiniDtype_t dtype, size_t tokens)
    : state(dtype, {tokens, c.width}), normed(dtype, {tokens, c.width}), update(dtype, {tokens, c.width}),
      qkv(dtype, {tokens, (c.heads + 2 * c.kvHeads) * c.headSize}), attended(dtype, {tokens, c.heads * c.headSize}),
      gateUp(dtype, {tokens, 2 * c.inner}), gated(dtype, {tokens, c.inner}), scores(dtype, {tokens, c.experts.count}),
      codes(INFINI_DTYPE_F8, {std::max({state.elements(), attended.elements(), gated.elements()})}),
      scales(INFINI_DTYPE_F32, {tokens, 1}), routes{{INFINI_DTYPE_I32, {tokens, c.experts.chosen}},
                                                    {INFINI_DTYPE_F32, {tokens, c.experts.chosen}}} {}

Program buildPass(const Device &device, const Network &network, PassShape shape, const PassInputs &inputs) {
    return PassBuilder(device, network, shape, inputs).build();
}

} // namespace example
