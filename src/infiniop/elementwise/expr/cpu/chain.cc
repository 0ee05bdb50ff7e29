#include "infiniop/elementwise/expr/cpu/chain.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/elementwise/expr/cpu/chain.cc"
#include <hwy/foreach_target.h>

#include "common/cpu/span-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using expr::Chain;
using expr::Link;
using V = Vec<float>;
constexpr int64_t kSize = Block<V>::kSize;

template <Link::Operation kOperation> HWY_INLINE V combined(V x, V y) {
    if constexpr (kOperation == Link::kAdd) return x + y;
    if constexpr (kOperation == Link::kMultiply) return x * y;
    return kOperation == Link::kSubtract ? x - y : y - x;
}

// kBlocks consecutive blocks, nested: GCC would keep an array of them in memory.
template <int kBlocks> struct Strip {
    template <class Position, class T> HWY_INLINE void load(const Position &position, const T *span) {
        block = position.load(span);
        rest.load(position, span + kSize);
    }
    template <class Position, class T> HWY_INLINE void store(const Position &position, T *span, bool stream) const {
        position.store(block, span, stream);
        rest.store(position, span + kSize, stream);
    }
    HWY_INLINE void fill(V value) {
        block = {value, value};
        rest.fill(value);
    }
    template <Link::Operation kOperation> HWY_INLINE void combine(const Strip &other) {
        block = {combined<kOperation>(block.first, other.block.first),
                 combined<kOperation>(block.second, other.block.second)};
        rest.template combine<kOperation>(other.rest);
    }

    Block<V> block;
    Strip<kBlocks - 1> rest;
};

template <> struct Strip<0> {
    template <class... Ignored> HWY_INLINE void load(const Ignored &...) {}
    template <class... Ignored> HWY_INLINE void store(const Ignored &...) const {}
    HWY_INLINE void fill(V /*value*/) {}
    template <Link::Operation> HWY_INLINE void combine(const Strip & /*other*/) {}
};

template <Link::Operation kOperation, int kBlocks, class Position>
HWY_INLINE void combineWith(Strip<kBlocks> &running, const Position &position, const void *operand, bool uniform) {
    Strip<kBlocks> other;
    uniform ? other.fill(V(*static_cast<const float *>(operand)))
            : other.load(position, static_cast<const float *>(operand));
    running.template combine<kOperation>(other);
}

template <class T> HWY_INLINE void prefetchBlocks(const void *span, int64_t first, int blocks) {
#pragma GCC unroll 4
    for (int i = 0; i < blocks; ++i) prefetchBlock<V>(static_cast<const T *>(span) + first + i * kSize);
}

// Runs the chain on kBlocks blocks, from the element `first` on. They share the cost of choosing each operation.
template <int kBlocks, class Position>
HWY_INLINE void follow(std::span<const Link> chain, const void *const *values, const Position position, int64_t first,
                       bool stream) {
    Strip<kBlocks> running;
    running.fill(V(0));
    for (const Link &link : chain) {
        void *operand = const_cast<void *>(values[link.step]);
        const bool streaming = stream && link.isOutput;
        switch (link.operation) {
        case Link::kAdd: combineWith<Link::kAdd>(running, position, operand, link.uniform); break;
        case Link::kSubtract: combineWith<Link::kSubtract>(running, position, operand, link.uniform); break;
        case Link::kSubtractFrom: combineWith<Link::kSubtractFrom>(running, position, operand, link.uniform); break;
        case Link::kMultiply: combineWith<Link::kMultiply>(running, position, operand, link.uniform); break;
        case Link::kSquare: running.template combine<Link::kMultiply>(running); break;
        case Link::kLoad:
            if (link.dtype == kF32) {
                running.load(position, static_cast<float *>(operand));
            } else {
                link.dtype == kF16 ? running.load(position, static_cast<F16 *>(operand))
                                   : running.load(position, static_cast<BF16 *>(operand));
            }
            break;
        case Link::kStore:
            if (link.dtype == kF32) {
                running.store(position, static_cast<float *>(operand), streaming);
            } else {
                link.dtype == kF16 ? running.store(position, static_cast<F16 *>(operand), streaming)
                                   : running.store(position, static_cast<BF16 *>(operand), streaming);
            }
            break;
        case Link::kPrefetch:
            operand = advance(operand, link.distance);
            link.dtype == kF32 ? prefetchBlocks<float>(operand, first, kBlocks)
                               : prefetchBlocks<F16>(operand, first, kBlocks);
        }
    }
}

HWY_FLATTEN void runChain(const Chain &chain, const void *const *values, int64_t count, bool stream) {
    constexpr int kBlocks = 4;
    Lines lines;
    if (stream && chain.back().isOutput) {
        const void *output = values[chain.back().step];
        lines = chain.back().dtype == kF32 ? wholeLinesOf<V>(static_cast<const float *>(output), count)
                                           : wholeLinesOf<V>(static_cast<const F16 *>(output), count);
    }
    int64_t at = 0;
    for (const int64_t end : {lines.begin, lines.end, count}) {
        const bool streaming = at == lines.begin && end == lines.end;
        for (; at + kBlocks * kSize <= end; at += kBlocks * kSize)
            follow<kBlocks>(chain, values, Whole<V>{at}, at, streaming);
        for (; at + kSize <= end; at += kSize) follow<1>(chain, values, Whole<V>{at}, at, streaming);
        if (at < end) follow<1>(chain, values, Edge<V>(at, end, count), at, false);
        at = end;
    }
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

expr::ChainKernel expr::findChainKernel(cpu::Isa isa) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, runChain);
}

} // namespace infini
#endif
