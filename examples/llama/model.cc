#include "examples/llama/model.h"

#include <cmath>
#include <numeric>
#include <utility>

namespace example {
namespace {

constexpr size_t kPageSize = 256;
constexpr size_t kLongestChunk = 512; // Of a prompt. It bounds the activations' memory, and the others' wait.
constexpr size_t kMostPasses = 16; // Each has activations of its own. An engine would pad its batches to a few sizes.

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

Model::Model(const Device &device, const Team &team, const Config &config, const Weights &weights, size_t context,
             size_t batch)
    : device_(device), context_(context),
      pagesEach_((context + kPageSize - 1) / kPageSize), network_{.team = team,
                                                                  .config = config,
                                                                  .weights = weights,
                                                                  .rope = tablesOf(config.rope, context),
                                                                  .windowRope = tablesOf(config.windowRope, context),
                                                                  .caches = {},
                                                                  .logits = {weights.head.dtype(),
                                                                             {batch, config.vocabulary}}},
      freePages_(batch * pagesEach_) {
    std::iota(freePages_.begin(), freePages_.end(), 0);
    const Shape shape{freePages_.size(), config.kvHeads, kPageSize, config.headSize};
    for (size_t i = 0; i < config.layers.size(); ++i)
        network_.caches.push_back({{logits().dtype(), shape}, {logits().dtype(), shape}});
}

void Model::step(std::span<Sequence> batch) {
    const size_t first = std::min(batch[0].pending(), kLongestChunk);
    Pass &pass = passFor(first > 1 ? PassShape{first, batch.size() - 1} : PassShape{0, batch.size()});
    std::vector<int32_t> ids, positions, slots, lengths, tables;
    for (size_t i = 0; i < batch.size(); ++i) {
        Sequence &sequence = batch[i];
        for (size_t count = i == 0 ? first : 1; count > 0; --count, ++sequence.cached) {
            ids.push_back(sequence.tokens.at(sequence.cached));
            positions.push_back(static_cast<int32_t>(sequence.cached));
            slots.push_back(takeSlot(sequence));
        }
        lengths.push_back(static_cast<int32_t>(sequence.cached));
        tables.insert(tables.end(), sequence.pages.begin(), sequence.pages.end());
        tables.resize((i + 1) * pagesEach_);
    }
    std::vector<int32_t> all;
    for (const auto *list : {&ids, &positions, &slots, &lengths, &tables})
        all.insert(all.end(), list->begin(), list->end());
    pass.inputs.upload(all.data());
    pass.program.run();
    if (network_.team.communicator() != nullptr) check(infinicclCommCheck(network_.team.communicator()));
}

int32_t Model::takeSlot(Sequence &sequence) {
    const bool needsPage = sequence.cached % kPageSize == 0;
    if (sequence.cached == context_ || (needsPage && freePages_.empty())) throw std::length_error("the cache is full");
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
    if (passes_.size() >= kMostPasses) std::erase_if(passes_, [](const auto &pass) { return pass.first.chunk > 0; });
    const size_t tokens = shape.tokens(), sequences = shape.sequences();
    const Tensor all(INFINI_DTYPE_I32, {3 * tokens + sequences * (1 + pagesEach_)});
    size_t taken = 0;
    const auto take = [&](size_t count) { return all.sliced(0, std::exchange(taken, taken + count), count); };
    const PassInputs inputs{take(tokens), take(tokens), take(tokens), take(sequences),
                            take(sequences * pagesEach_).inParts(pagesEach_)};
    return passes_.emplace(shape, Pass{all, buildPass(device_, network_, shape, inputs)}).first->second;
}

} // namespace example
