#include "examples/embeddings/bert.h"

#include "examples/support/safetensors.h"

#include <algorithm>
#include <cmath>

namespace example {
namespace {

Settings encoderSettingsIn(const std::filesystem::path &folder) {
    Settings config = modelSettingsIn(folder);
    config.refuseIf(config.has("quantization_config"), "a quantised checkpoint");
    if (config.get<std::string>("model_type", "") != "bert") config.refuseValue("model_type", "bert");
    const auto activation = config.get<std::string>("hidden_act", "gelu");
    if (activation != "gelu" && activation != "gelu_python") config.refuseValue("hidden_act", "gelu");
    if (config.differs("position_embedding_type", "absolute"))
        config.refuseValue("position_embedding_type", "absolute positions");
    for (const char *flag : {"is_decoder", "is_causal", "add_cross_attention"}) config.require(flag, false);
    return config;
}

class Encoder {
public:
    Encoder(Program &program, const std::filesystem::path &folder, const std::vector<Sentence> &sentences)
        : program_(program), sentences_(sentences), weights_(folder, "bert."), config_(encoderSettingsIn(folder)),
          words_(weights_.load("embeddings.word_embeddings.weight")), dtype_(words_.dtype()), batch_(sentences.size()),
          length_(std::ranges::max(sentences, {}, &Sentence::size).size()), width_(config_.size("hidden_size", 768)),
          heads_(config_.size("num_attention_heads", 12)), state_(dtype_, {batch_ * length_, width_}) {
        if (width_ % heads_ != 0) config_.refuseValue("num_attention_heads", "a divisor of hidden_size");
        if (length_ > config_.size("max_position_embeddings", 512)) {
            throw std::runtime_error("a sentence has " + std::to_string(length_) +
                                     " tokens, more than the model takes");
        }
    }

    Tensor build() {
        embed();
        const Tensor mask = perToken(
            {batch_, 1, 1, length_}, [](size_t) { return 0.0F; }, -INFINITY);
        const Tensor projected(dtype_, state_.shape());
        const Tensor split(dtype_, {3, batch_, heads_, length_, width_ / heads_});
        const Tensor scores(dtype_, {batch_ * heads_, length_, length_});
        const Tensor expanded(dtype_, {batch_ * length_, config_.size("intermediate_size", 3072)});
        for (size_t layer = 0; layer < config_.size("num_hidden_layers", 12); ++layer) {
            const std::string prefix = "encoder.layer." + std::to_string(layer) + ".";
            attend(prefix + "attention.self.", projected, split, scores, mask);
            addAndNormalize(prefix + "attention.output.", projected);
            linear(prefix + "intermediate.dense", expanded, state_);
            program_.gelu(expanded, expanded);
            addAndNormalize(prefix + "output.", expanded);
        }
        return pool();
    }

private:
    // One number for each place in the padded batch: real(length of the sentence), or `padding`.
    template <class Real> Tensor perToken(const Shape &shape, const Real &real, float padding) const {
        std::vector<float> values(batch_ * length_, padding);
        for (size_t i = 0; i < batch_; ++i)
            std::fill_n(&values[i * length_], sentences_[i].size(), real(sentences_[i].size()));
        return Tensor::fromFloats(dtype_, shape, values);
    }

    void embed() {
        std::vector<int32_t> padded(batch_ * length_);
        for (size_t i = 0; i < batch_; ++i) std::ranges::copy(sentences_[i], &padded[i * length_]);
        for (const int32_t id : padded) {
            if (static_cast<size_t>(id) >= words_.shape().at(0))
                throw std::runtime_error("token " + std::to_string(id) + " is not in the vocabulary");
        }
        const Tensor ids(INFINI_DTYPE_I32, {padded.size()});
        ids.upload(padded.data());
        program_.embedding(state_, ids, words_);
        const Tensor bySentence = state_.reshaped({batch_, length_, width_});
        program_.add(bySentence, bySentence,
                     weights_.load("embeddings.position_embeddings.weight").sliced(0, 0, length_));
        program_.add(state_, state_, weights_.load("embeddings.token_type_embeddings.weight").sliced(0, 0, 1));
        normalize("embeddings.");
    }

    // y = x @ weight' + bias + keep * y
    void linear(const std::string &name, const Tensor &y, const Tensor &x, float keep = 0) {
        program_.gemm(y, x, weights_.load(name + ".weight").permuted({1, 0}), 1, keep);
        program_.add(y, y, weights_.load(name + ".bias"));
    }

    void normalize(const std::string &prefix) {
        program_.layerNorm(state_, state_, weights_.load(prefix + "LayerNorm.weight"),
                           weights_.load(prefix + "LayerNorm.bias"), config_.get("layer_norm_eps", 1e-12F));
    }

    void addAndNormalize(const std::string &prefix, const Tensor &x) {
        linear(prefix + "dense", state_, x, 1);
        normalize(prefix);
    }

    // Leaves the attended values in `projected`.
    void attend(const std::string &prefix, const Tensor &projected, const Tensor &split, const Tensor &scores,
                const Tensor &mask) {
        const size_t headSize = width_ / heads_;
        const Tensor byHead = projected.reshaped({batch_, length_, heads_, headSize}).permuted({0, 2, 1, 3});
        std::vector<Tensor> parts;
        for (const char *name : {"query", "key", "value"}) {
            // Adding the bias also moves the heads to the front, where Gemm wants its batches.
            const Tensor part = split.sliced(0, parts.size(), 1).reshaped(byHead.shape());
            program_.gemm(projected, state_, weights_.load(prefix + name + ".weight").permuted({1, 0}));
            program_.add(part, byHead, weights_.load(prefix + name + ".bias").reshaped({heads_, 1, headSize}));
            parts.push_back(part.reshaped({batch_ * heads_, length_, headSize}));
        }
        const Tensor &query = parts[0];
        const Tensor bySentence = scores.reshaped({batch_, heads_, length_, length_});
        program_.gemm(scores, query, parts[1].permuted({0, 2, 1}), 1 / std::sqrt(static_cast<float>(headSize)));
        program_.add(bySentence, bySentence, mask);
        program_.softmax(scores, scores);
        program_.gemm(query, scores, parts[2]);
        program_.copy(byHead, query.reshaped(byHead.shape()));
    }

    Tensor pool() {
        const Tensor shares = perToken(
            {batch_, 1, length_}, [](size_t tokens) { return 1 / static_cast<float>(tokens); }, 0);
        Tensor pooled(dtype_, {batch_, 1, width_});
        program_.gemm(pooled, shares, state_.reshaped({batch_, length_, width_}));
        // A vector's length is its root mean square times the root of its size.
        const std::vector<float> scale(width_, 1 / std::sqrt(static_cast<float>(width_)));
        program_.rmsNorm(pooled, pooled, Tensor::fromFloats(INFINI_DTYPE_F32, {width_}, scale), 0);
        return pooled;
    }

    Program &program_;
    const std::vector<Sentence> &sentences_;
    Checkpoint weights_;
    Settings config_;
    Tensor words_;
    infiniDtype_t dtype_;
    size_t batch_, length_, width_, heads_;
    Tensor state_; // [tokens, width]
};

} // namespace

Tensor embedSentences(Program &program, const std::filesystem::path &folder, const std::vector<Sentence> &sentences) {
    if (sentences.empty() || std::ranges::any_of(sentences, &Sentence::empty)) {
        throw std::runtime_error("need at least one sentence, and at least one token in each");
    }
    return Encoder(program, folder, sentences).build();
}

} // namespace example
