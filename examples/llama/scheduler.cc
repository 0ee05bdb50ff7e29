#include "examples/llama/scheduler.h"

namespace example {

void serve(Model &model, Sampler &sampler, std::span<const std::vector<int32_t>> prompts, const TokenHandler &handle) {
    const size_t capacity = model.logits().shape()[0];
    std::vector<Sequence> batch; // Only the first can be in its prompt.
    for (size_t next = 0; next < prompts.size() || !batch.empty();) {
        if (next < prompts.size() && batch.size() < capacity && (batch.empty() || batch[0].pending() == 1)) {
            batch.insert(batch.begin(), {next, prompts[next]});
            ++next;
        }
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
