// Philox4x32-10 (Salmon et al., 2011). Read by the host and by NVRTC.
#pragma once

namespace infini::sample {

// Each operator has numbers of its own.
enum class Stream : unsigned char { kSampler, kVerification };

inline constexpr int kPhiloxRounds = 10;
inline constexpr unsigned kLowWord = 0xFFFF'FFFF;

// Word is a 64-bit integer or an Expr, and holds 32 bits. A Counter has four.
template <class Word> Word highWordOf(const Word &x) { return (x >> 32) & kLowWord; }

template <class Counter, class Word> Counter philoxRound(const Counter &c, const Word &seed, const Word &round) {
    const Word first = c[0] * 0xD251'1F53U, second = c[2] * 0xCD9E'8D57U;
    const Word lowKey = (seed + round * 0x9E37'79B9U) & kLowWord;
    const Word highKey = ((seed >> 32) + round * 0xBB67'AE85U) & kLowWord;
    return {highWordOf(second) ^ c[1] ^ lowKey, second & kLowWord, highWordOf(first) ^ c[3] ^ highKey,
            first & kLowWord};
}

template <class Counter> auto bitsOfCounter(const Counter &c) { return (c[0] << 20) | (c[1] >> 12); }

// A row of rng_state.
struct Seed {
    unsigned long long key, offset;
};

// A number inside (0, 1), for the counter (offset, position, stream).
inline double uniformOf(const Seed &seed, unsigned long long position, Stream stream) {
    struct Counter {
        unsigned long long operator[](int i) const { return words[i]; }
        unsigned long long words[4];
    } c{{seed.offset & kLowWord, highWordOf(seed.offset), position, static_cast<unsigned long long>(stream)}};
    for (unsigned long long round = 0; round < kPhiloxRounds; ++round) c = philoxRound(c, seed.key, round);
    return (static_cast<double>(bitsOfCounter(c)) + 0.5) * 0x1p-52;
}

} // namespace infini::sample
