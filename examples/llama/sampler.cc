#include "examples/llama/sampler.h"

#include <utility>

namespace example {

Sampler::Sampler(const Device &device, Sampling sampling, Generation generation, const Tensor &logits)
    : device_(device), sampling_(sampling), generation_(std::move(generation)), random_(sampling.seed),
      scores_(logits.reshaped({logits.elements()})), penalise_(device) {
    if (generation_.repetitionPenalty != 1) {
        const Tensor plain = std::exchange(scores_, Tensor(INFINI_DTYPE_F32, scores_.shape()));
        penalties_ = Tensor::fromFloats(INFINI_DTYPE_F32, plain.shape(), std::vector<float>(plain.elements(), 1));
        penalise_.evaluate("y = where(x < 0, x * p, x / p)", scores_, {{"x", plain}, {"p", *penalties_}});
    }
    infiniopRandomSampleDescriptor_t created = nullptr;
    check(infiniopCreateRandomSampleDescriptor(device.handle(), &created, Layout(token_), Layout(scores_)));
    descriptor_.reset(created, infiniopDestroyRandomSampleDescriptor);
    size_t size = 0;
    check(infiniopGetRandomSampleWorkspaceSize(created, &size));
    workspace_.emplace(INFINI_DTYPE_U8, Shape{size});
}

void Sampler::noteSeen(std::span<const int32_t> tokens) const {
    if (!penalties_) return;
    for (const int32_t token : tokens) penalties_->sliced(0, token, 1).upload(&generation_.repetitionPenalty);
}

int32_t Sampler::pick() {
    if (penalties_) penalise_.run();
    check(infiniopRandomSample(descriptor_.get(), workspace_->data(), workspace_->bytes(), token_.data(),
                               scores_.data(), std::uniform_real_distribution<float>()(random_),
                               sampling_.topP.value_or(generation_.topP), sampling_.topK.value_or(generation_.topK),
                               sampling_.temperature, device_.stream()));
    int32_t token = 0;
    check(infinirtMemcpy(&token, token_.data(), sizeof(token), INFINIRT_MEMCPY_D2H)); // Waits for the stream.
    return token;
}

} // namespace example
