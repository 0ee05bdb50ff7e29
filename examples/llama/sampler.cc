#include "examples/llama/sampler.h"

namespace example {

Sampler::Sampler(const Device &device, Sampling sampling, infiniDtype_t dtype, size_t vocabulary)
    : device_(device), sampling_(sampling), random_(sampling.seed) {
    infiniopRandomSampleDescriptor_t created = nullptr;
    check(infiniopCreateRandomSampleDescriptor(device.handle(), &created, Layout(token_),
                                               Layout(Tensor(dtype, {vocabulary}))));
    descriptor_.reset(created, infiniopDestroyRandomSampleDescriptor);
    size_t size = 0;
    check(infiniopGetRandomSampleWorkspaceSize(created, &size));
    workspace_.emplace(INFINI_DTYPE_U8, Shape{size});
}

int32_t Sampler::pick(const Tensor &logits) {
    check(infiniopRandomSample(descriptor_.get(), workspace_->data(), workspace_->bytes(), token_.data(), logits.data(),
                               std::uniform_real_distribution<float>()(random_), sampling_.topP, sampling_.topK,
                               sampling_.temperature, device_.stream()));
    int32_t token = 0;
    check(infinirtMemcpy(&token, token_.data(), sizeof(token), INFINIRT_MEMCPY_D2H)); // Waits for the stream.
    return token;
}

} // namespace example
