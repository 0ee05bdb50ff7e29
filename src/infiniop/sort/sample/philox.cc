#include "infiniop/sort/sample/philox.h"

#include <array>

namespace infini::sample {
namespace {

constexpr int kPhiloxRounds = 10;
constexpr uint32_t kLowWord = 0xFFFF'FFFF;

// Word is uint64_t or Expr, and holds 32 bits.
template <class Word> using Counter = std::array<Word, 4>;

template <class Word> Word highWordOf(const Word &x) { return (x >> 32) & kLowWord; }

template <class Word> Counter<Word> philoxRound(const Counter<Word> &c, const Word &seed, const Word &round) {
    const Word first = c[0] * 0xD251'1F53U, second = c[2] * 0xCD9E'8D57U;
    const Word lowKey = (seed + round * 0x9E37'79B9U) & kLowWord;
    const Word highKey = ((seed >> 32) + round * 0xBB67'AE85U) & kLowWord;
    return {highWordOf(second) ^ c[1] ^ lowKey, second & kLowWord, highWordOf(first) ^ c[3] ^ highKey,
            first & kLowWord};
}

template <class Word> Word bitsOf(const Counter<Word> &c) { return (c[0] << 20) | (c[1] >> 12); }

} // namespace

double uniformOf(const Tensor &state, const void *data, int64_t row, int64_t position, Stream stream) {
    const uint64_t *pair = static_cast<const uint64_t *>(data) + row * state.strides[0];
    const uint64_t seed = pair[0], offset = pair[state.strides[1]];
    Counter<uint64_t> c{offset & kLowWord, highWordOf(offset), static_cast<uint64_t>(position),
                        static_cast<uint64_t>(stream)};
    for (uint64_t round = 0; round < kPhiloxRounds; ++round) c = philoxRound(c, seed, round);
    return (static_cast<double>(bitsOf(c)) + 0.5) * 0x1p-52;
}

Buffer uniformsOf(const Buffer &state, int64_t positions, Stream stream) {
    Builder &plan = *state.plan;
    const Expr seed = state.viewedAs(kI64).slice(1, 0, 1), offset = state.viewedAs(kI64).slice(1, 1, 1);
    std::array<Buffer, 4> words;
    for (Buffer &word : words) word = plan.temporary(kI64, {state.extent(0), positions});
    assign(words,
           Counter<Expr>{offset & kLowWord, highWordOf(offset), iota(plan, positions), static_cast<int>(stream)});
    const Counter<Expr> c{words[0], words[1], words[2], words[3]};
    plan.repeat(kPhiloxRounds, [&](const Slice &round) { assign(words, philoxRound(c, seed, startOf(round))); });
    return evaluate((cast(bitsOf(c), kF64) + 0.5) * 0x1p-52, kF64);
}

} // namespace infini::sample
