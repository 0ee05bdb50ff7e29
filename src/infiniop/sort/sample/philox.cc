#include "infiniop/sort/sample/philox.h"

#include <array>

namespace infini::sample {

double uniformOf(const Tensor &state, const void *data, int64_t row, int64_t position, Stream stream) {
    const uint64_t *pair = static_cast<const uint64_t *>(data) + row * state.strides[0];
    return uniformOf(Seed{pair[0], pair[state.strides[1]]}, position, stream);
}

Buffer uniformsOf(const Buffer &state, int64_t positions, Stream stream) {
    using Counter = std::array<Expr, 4>;
    Builder &plan = *state.plan;
    const Expr seed = state.viewedAs(kI64).slice(1, 0, 1), offset = state.viewedAs(kI64).slice(1, 1, 1);
    std::array<Buffer, 4> words;
    for (Buffer &word : words) word = plan.temporary(kI64, {state.extent(0), positions});
    assign(words, Counter{offset & kLowWord, highWordOf(offset), iota(plan, positions), static_cast<int>(stream)});
    const Counter c{words[0], words[1], words[2], words[3]};
    plan.repeat(kPhiloxRounds, [&](const Slice &round) { assign(words, philoxRound(c, seed, startOf(round))); });
    return evaluate((cast(bitsOfCounter(c), kF64) + 0.5) * 0x1p-52, kF64);
}

} // namespace infini::sample
