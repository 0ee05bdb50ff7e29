#include "examples/llama/scheduler.h"

#include <algorithm>

namespace example {

void serve(Model &model, Sampler &sampler, std::span<const std::vector<int32_t>> prompts, const TokenHandler &handle) {
    const Capacity &capacity = model.capacity();
    const auto isPrompt = [](const Sequence &sequence) { return sequence.pending() > 1; };
    std::vector<Sequence> batch;
    for (size_t next = 0; next < prompts.size() || !batch.empty();) {
        size_t waiting = 0;
        for (const Sequence &sequence : batch) waiting += isPrompt(sequence) ? sequence.pending() : 0;
        for (; next < prompts.size() && batch.size() < capacity.batch && waiting < capacity.chunk; ++next) {
            batch.push_back({next, prompts[next]});
            waiting += prompts[next].size();
        }
        std::stable_partition(batch.begin(), batch.end(), isPrompt);
        model.step(batch);
        const std::vector<int32_t> tokens = sampler.pick(batch);
        for (size_t i = 0; i < batch.size(); ++i) {
            Sequence &sequence = batch[i];
            if (sequence.pending() > 0) continue;
            sequence.tokens.push_back(tokens[i]);
            if (!handle(sequence, model.logits().sliced(0, i, 1))) model.release(sequence);
        }
        std::erase_if(batch, [](const Sequence &sequence) { return sequence.pages.empty(); });
    }
}

} // namespace example
