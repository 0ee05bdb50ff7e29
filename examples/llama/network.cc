#include "examples/llama/network.h"

#include <cmath>

namespace example {
namespace {

class PassBuilder {
public:
    PassBuilder(const Device &device, const Network &network, PassShape shape, const PassInputs &inputs)
        : network_(network), c_(network.config), shape_(shape), inputs_(inputs), program_(device) {}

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
    Tensor rows(size_t width) const { return {network_.logits.dtype(), {shape_.tokens(), width}}; }
    Tensor number(float value) const { return Tensor::fromFloats(network_.logits.dtype(), {}, {&value, 1}); }

    void embed() {
        program_.embedding(state_, inputs_.ids, network_.weights.embeddings);
        if (c_.isGemma)
            program_.evaluate("y = x * s", state_,
                              {{"x", state_}, {"s", number(std::sqrt(static_cast<float>(c_.width)))}});
    }

    void attend(const Weights::Layer &layer, const PagedCache &cache, size_t window) {
        program_.rmsNorm(normed_, state_, layer.attentionNorm, c_.epsilon);
        layer.qkv.apply(program_, qkv_, normed_);
        if (layer.qkvBias) program_.add(qkv_, qkv_, *layer.qkvBias);
        const Tensor heads = qkv_.inParts(c_.headSize);
        const Tensor q = heads.sliced(1, 0, c_.heads), out = attended_.inParts(c_.headSize);
        program_.normRopeCaching(q, heads.sliced(1, c_.heads, c_.kvHeads),
                                 heads.sliced(1, c_.heads + c_.kvHeads, c_.kvHeads), cache, inputs_.positions,
                                 inputs_.slots, window > 0 ? network_.windowRope : network_.rope,
                                 {layer.queryNorm, layer.keyNorm, c_.epsilon, c_.isGemma ? 1.0F : 0.0F});

        // The chunk and the single tokens go apart, so that each gets the kernel that suits it.
        const auto attendTo = [&](size_t firstToken, size_t firstSequence, size_t sequences, size_t queries) {
            const auto view = [&](const Tensor &x) {
                return x.sliced(0, firstToken, sequences * queries).inGroups(queries).permuted({0, 2, 1, 3});
            };
            program_.attention(view(out), view(q), cache, inputs_.lengths.sliced(0, firstSequence, sequences),
                               inputs_.tables.sliced(0, firstSequence, sequences), c_.attentionScale, window);
        };
        if (shape_.chunk > 0) attendTo(0, 0, 1, shape_.chunk);
        if (shape_.decoding > 0) attendTo(shape_.chunk, shape_.sequences() - shape_.decoding, shape_.decoding, 1);
        addToState(layer.output, attended_, layer.outputBias, layer.afterAttention);
    }

    void feedForward(const Weights::Layer &layer, const Weights::Dense &block) {
        if (!c_.isGemma && !block.gateUp.isQuantised() && !block.down.isQuantised()) {
            program_.feedForward(state_, layer.feedForwardNorm, block.gateUp.stored(), block.down.stored(), c_.epsilon,
                                 network_.team.leads());
            return sumShares(state_);
        }
        program_.rmsNorm(normed_, state_, layer.feedForwardNorm, c_.epsilon);
        block.gateUp.apply(program_, gateUp_, normed_);
        program_.evaluate(c_.isGemma ? "y = gelutanh(gate) * up" : "y = swiglu(up, gate)", gated_,
                          {{"gate", gateUp_.sliced(1, 0, c_.inner)}, {"up", gateUp_.sliced(1, c_.inner, c_.inner)}});
        addToState(block.down, gated_, {}, layer.afterFeedForward);
    }

    void feedForward(const Weights::Layer &layer, const Weights::Experts &block) {
        program_.rmsNorm(normed_, state_, layer.feedForwardNorm, c_.epsilon);
        program_.gemm(scores_, normed_, block.router.permuted({1, 0}));
        program_.route(routes_, scores_, c_.experts.renormalises);
        program_.experts(update_, normed_, routes_, block.gateUp, block.down);
        sumShares(update_);
        program_.add(state_, state_, update_);
    }

    // state += norm(linear(x) + bias), where each rank has a share of the product.
    void addToState(const Linear &linear, const Tensor &x, const std::optional<Tensor> &bias,
                    const std::optional<Tensor> &norm) {
        // Without a norm, the leader's share includes the residual, so that the sum is the new state.
        const Tensor &sum = norm ? update_ : state_;
        if (!norm && network_.team.leads()) {
            linear.addTo(program_, sum, x, update_);
        } else {
            linear.apply(program_, sum, x);
        }
        sumShares(sum);
        if (bias) program_.add(sum, sum, *bias);
        if (!norm) return;
        program_.rmsNorm(sum, sum, *norm, c_.epsilon);
        program_.add(state_, state_, sum);
    }

    void sumShares(const Tensor &x) {
        if (network_.team.communicator() != nullptr) program_.allReduce(x, network_.team.communicator());
    }

    // The sequences' last tokens are the last rows.
    void predict() {
        const Tensor last = state_.sliced(0, shape_.tokens() - shape_.sequences(), shape_.sequences());
        const Tensor logits = network_.logits.sliced(0, 0, shape_.sequences());
        program_.rmsNorm(last, last, network_.weights.finalNorm, c_.epsilon);
        program_.gemm(logits, last, network_.weights.head.permuted({1, 0}));
        if (c_.logitCap != 0)
            program_.evaluate("y = cap * tanh(x / cap)", logits, {{"x", logits}, {"cap", number(c_.logitCap)}});
    }

    const Network &network_;
    const Config &c_;
    const PassShape shape_;
    const PassInputs &inputs_;
    Program program_;
    const Tensor state_ = rows(c_.width), normed_ = rows(c_.width), update_ = rows(c_.width);
    const Tensor qkv_ = rows((c_.heads + 2 * c_.kvHeads) * c_.headSize), attended_ = rows(c_.heads * c_.headSize);
    const Tensor gateUp_ = rows(2 * c_.inner), gated_ = rows(c_.inner), scores_ = rows(c_.experts.count);
    const Routes routes_{{INFINI_DTYPE_I32, {shape_.tokens(), c_.experts.chosen}},
                         {INFINI_DTYPE_F32, {shape_.tokens(), c_.experts.chosen}}};
};

} // namespace

Program buildPass(const Device &device, const Network &network, PassShape shape, const PassInputs &inputs) {
    return PassBuilder(device, network, shape, inputs).build();
}

} // namespace example
