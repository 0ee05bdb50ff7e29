#include "examples/llama/model.h"

#include <cmath>
#include <numeric>

namespace example {
namespace {

constexpr size_t kPageSize = 256;
constexpr size_t kLongestChunk = 512; // Of a prompt. It bounds the activations' memory.

} // namespace

Model::Model(const Device &device, const Team &team, Config config, Weights weights, size_t context)
    : device_(device), team_(team), config_(std::move(config)), weights_(std::move(weights)), context_(context),
      sin_(tableOf(sinf)), cos_(tableOf(cosf)), logits_(weights_.head.dtype(), {1, config_.vocabulary}),
      pages_((context + kPageSize - 1) / kPageSize) {
    // An engine would take pages from a pool as its sequences grow. Any order will do.
    std::iota(pages_.rbegin(), pages_.rend(), 0);
    const Tensor table(INFINI_DTYPE_I32, {1, pages_.size()});
    table.upload(pages_.data());
    const Shape shape{pages_.size(), config_.kvHeads, kPageSize, config_.headSize};
    for (size_t i = 0; i < config_.layers; ++i)
        caches_.push_back({{logits_.dtype(), shape}, {logits_.dtype(), shape}, table});
}

Tensor Model::tableOf(float (*function)(float)) const {
    std::vector<float> values;
    for (size_t position = 0; position < context_; ++position) {
        for (const float frequency : config_.frequencies)
            values.push_back(function(static_cast<float>(position) * frequency));
    }
    return Tensor::fromFloats(weights_.head.dtype(), {context_, config_.frequencies.size()}, values);
}

const Tensor &Model::append(std::span<const int32_t> tokens) {
    if (length_ + tokens.size() > context_) throw std::length_error("the cache is full");
    while (!tokens.empty()) {
        const size_t count = std::min(tokens.size(), kLongestChunk);
        if (!passes_.contains(count)) passes_.emplace(count, build(count));
        std::vector<int32_t> inputs(3 * count);
        for (size_t i = 0; i < count; ++i, ++length_) {
            inputs[i] = tokens[i];
            inputs[count + i] = static_cast<int32_t>(length_);
            inputs[2 * count + i] = static_cast<int32_t>(pages_[length_ / kPageSize] * kPageSize + length_ % kPageSize);
        }
        inputs.insert(inputs.end(), {static_cast<int32_t>(length_), 0, static_cast<int32_t>(count)});
        Pass &pass = passes_.at(count);
        pass.inputs.upload(inputs.data());
        pass.program.run();
        if (team_.communicator() != nullptr) check(infinicclCommCheck(team_.communicator()));
        tokens = tokens.subspan(count);
    }
    return logits_;
}

Model::Pass Model::build(size_t tokens) const {
    const Config &c = config_;
    const Tensor inputs(INFINI_DTYPE_I32, {3 * tokens + 3});
    const Tensor ids = inputs.sliced(0, 0, tokens);
    const Tensor positions = inputs.sliced(0, tokens, tokens);
    const Tensor slots = inputs.sliced(0, 2 * tokens, tokens);
    const Tensor length = inputs.sliced(0, 3 * tokens, 1);
    const Tensor queryStarts = inputs.sliced(0, 3 * tokens + 1, 2);

    const auto rows = [&](size_t width) { return Tensor(logits_.dtype(), {tokens, width}); };
    const Tensor state = rows(c.width);
    const Tensor normed = rows(c.width);
    const Tensor qkv = rows((c.heads + 2 * c.kvHeads) * c.headSize);
    const Tensor attended = rows(c.heads * c.headSize);
    const Tensor gateUp = rows(2 * c.inner);
    const Tensor gated = rows(c.inner);
    const Tensor heads = qkv.inParts(c.headSize);
    const Tensor q = heads.sliced(1, 0, c.heads);
    const float scale = 1 / std::sqrt(static_cast<float>(c.headSize));

    Program program(device_);
    // Each rank makes its share of a block's output. The leader's includes the residual, so their sum is the new state.
    const auto project = [&](const Linear &linear, const Tensor &x) {
        team_.leads() ? linear.addTo(program, state, x, normed) : linear.apply(program, state, x);
    };
    const auto sumShares = [&] {
        if (team_.communicator() != nullptr) program.allReduce(state, team_.communicator());
    };
    program.embedding(state, ids, weights_.embeddings);
    for (size_t i = 0; i < c.layers; ++i) {
        const Weights::Layer &layer = weights_.layers[i];
        program.rmsNorm(normed, state, layer.attentionNorm, c.epsilon);
        layer.qkv.apply(program, qkv, normed);
        if (layer.qkvBias) program.add(qkv, qkv, *layer.qkvBias);
        program.rope(heads.sliced(1, 0, c.heads + c.kvHeads), positions, sin_, cos_);
        program.store(caches_[i], heads.sliced(1, c.heads, c.kvHeads), heads.sliced(1, c.heads + c.kvHeads, c.kvHeads),
                      slots);
        if (tokens == 1) {
            program.decode(attended.inParts(c.headSize), q, caches_[i], length, scale);
        } else {
            program.prefill(attended.inParts(c.headSize), q, caches_[i], length, queryStarts, scale);
        }
        project(layer.output, attended);
        sumShares();
        if (layer.outputBias) program.add(state, state, *layer.outputBias);
        if (layer.gateUp.isQuantised() || layer.down.isQuantised()) {
            program.rmsNorm(normed, state, layer.feedForwardNorm, c.epsilon);
            layer.gateUp.apply(program, gateUp, normed);
            program.evaluate("y = swiglu(up, gate)", gated,
                             {{"gate", gateUp.sliced(1, 0, c.inner)}, {"up", gateUp.sliced(1, c.inner, c.inner)}});
            project(layer.down, gated);
        } else {
            program.feedForward(state, layer.feedForwardNorm, layer.gateUp.stored(), layer.down.stored(), c.epsilon,
                                team_.leads());
        }
        sumShares();
    }
    const Tensor last = state.sliced(0, tokens - 1, 1);
    program.rmsNorm(last, last, weights_.finalNorm, c.epsilon);
    program.gemm(logits_, last, weights_.head.permuted({1, 0}));
    return {inputs, program};
}

} // namespace example
