#include "examples/llama/model.h"

#include <cmath>
#include <numeric>
#include <utility>

namespace example {
namespace {

constexpr size_t kPageSize = 256;
constexpr size_t kMostPasses = 64; // An engine would pad its batches to a few sizes.

RopeTables tablesOf(const Rope &rope, size_t context) {
    std::vector<float> sines, cosines;
    for (size_t position = 0; position < context; ++position) {
        for (const float frequency : rope.frequencies) {
            sines.push_back(rope.amplitude * std::sin(static_cast<float>(position) * frequency));
            cosines.push_back(rope.amplitude * std::cos(static_cast<float>(position) * frequency));
        }
    }
    const Shape shape{context, rope.frequencies.size()};
    return {Tensor::fromFloats(INFINI_DTYPE_F32, shape, sines), Tensor::fromFloats(INFINI_DTYPE_F32, shape, cosines)};
}

} // namespace

Model::Model(const Device &device, const Team &team, const Config &config, const Weights &weights, Capacity capacity)
    : device_(device), capacity_(capacity), pagesEach_((capacity.context + kPageSize - 1) / kPageSize),
      network_{.team = team,
               .config = config,
               .weights = weights,
               .rope = tablesOf(config.rope, capacity.context),
               .windowRope = tablesOf(config.windowRope, capacity.context),
               .caches = {},
               .logits = {weights.head.dtype(), {capacity.batch, config.vocabulary}},
               .activations = {config, weights.head.dtype(),
                               std::min(capacity.chunk + capacity.batch, capacity.batch * capacity.context)}},
      freePages_(capacity.batch * pagesEach_) {
    std::iota(freePages_.begin(), freePages_.end(), 0);
    const Shape shape{freePages_.size(), config.kvHeads, kPageSize, config.headSize};
    for (size_t i = 0; i < config.layers.size(); ++i)
        network_.caches.push_back({{capacity.cacheDtype, shape}, {capacity.cacheDtype, shape}});
}

void Model::step(std::span<Sequence> batch) {
    PassShape shape{};
    std::vector<int32_t> ids, positions, slots, lengths, lasts, tables, starts{0};
    for (Sequence &sequence : batch) {
        const bool isPrompt = sequence.pending() > 1;
        const size_t count = isPrompt ? std::min(sequence.pending(), capacity_.chunk - shape.promptTokens) : 1;
        for (size_t i = 0; i < count; ++i, ++sequence.cached) {
            ids.push_back(sequence.tokens.at(sequence.cached));
            positions.push_back(static_cast<int32_t>(sequence.cached));
            slots.push_back(takeSlot(sequence));
        }
        ++(isPrompt ? shape.prompts : shape.decoding);
        if (isPrompt) starts.push_back(static_cast<int32_t>(shape.promptTokens += count));
        lengths.push_back(static_cast<int32_t>(sequence.cached));
        lasts.push_back(static_cast<int32_t>(ids.size() - 1));
        tables.insert(tables.end(), sequence.pages.begin(), sequence.pages.end());
        tables.resize(shape.sequences() * pagesEach_);
    }
    inputs_.clear();
    for (const auto *list : {&ids, &positions, &slots, &lengths, &lasts, &tables, &starts})
        inputs_.insert(inputs_.end(), list->begin(), list->end());
    Pass &pass = passFor(shape);
    check(infinirtMemcpyAsync(pass.inputs.data(), inputs_.data(), pass.inputs.bytes(), INFINIRT_MEMCPY_H2D,
                              device_.stream()));
    pass.program.start();
    if (network_.team.communicator() == nullptr) return;
    wait();
    check(infinicclCommCheck(network_.team.communicator()));
}

void Model::wait() const { check(infinirtStreamSynchronize(device_.stream())); }

int32_t Model::takeSlot(Sequence &sequence) {
    const bool needsPage = sequence.cached % kPageSize == 0;
    if (sequence.cached == capacity_.context || (needsPage && freePages_.empty()))
        throw std::length_error("the cache is full");
    if (needsPage) {
        sequence.pages.push_back(freePages_.back());
        freePages_.pop_back();
    }
    return static_cast<int32_t>(sequence.pages.back() * kPageSize + sequence.cached % kPageSize);
}

void Model::release(Sequence &sequence) {
    freePages_.insert(freePages_.end(), sequence.pages.begin(), sequence.pages.end());
    sequence.pages.clear();
    sequence.cached = 0;
}

Model::Pass &Model::passFor(PassShape shape) {
    if (const auto found = passes_.find(shape); found != passes_.end()) return found->second;
    if (passes_.size() >= kMostPasses) passes_.clear();
    const size_t tokens = shape.tokens(), sequences = shape.sequences();
    const Tensor all(INFINI_DTYPE_I32, {3 * tokens + sequences * (2 + pagesEach_) + shape.prompts + 1});
    size_t taken = 0;
    const auto take = [&](size_t count) { return all.sliced(0, std::exchange(taken, taken + count), count); };
    const PassInputs inputs{take(tokens),           take(tokens),    take(tokens),
                            take(sequences),        take(sequences), take(sequences * pagesEach_).inParts(pagesEach_),
                            take(shape.prompts + 1)};
    return passes_.emplace(shape, Pass{all, buildPass(device_, network_, shape, inputs)}).first->second;
}

} // namespace example
