#include "infiniop/elementwise/expr/cpu/chain.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/elementwise/expr/cpu/chain.cc"
#include <hwy/foreach_target.h>

#include "common/cpu/span-inl.h"
#include "infiniop/devices/cpu/special-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using expr::Chain;
using expr::Link;
using V = Vec<float>;
constexpr int64_t kSize = Block<V>::kSize;

#include "infiniop/elementwise/formulas/all.inc"
#include "infiniop/elementwise/formulas/basic-device.h"

template <Link::Operation kOperation> HWY_INLINE V combined(V x, V y) {
    if constexpr (kOperation == Link::kAdd) return x + y;
    if constexpr (kOperation == Link::kMultiply) return x * y;
    if constexpr (kOperation == Link::kMinimum) return Minimum()(x, y);
    if constexpr (kOperation == Link::kMaximum) return Maximum()(x, y);
    if constexpr (kOperation == Link::kSigmoid) return Sigmoid()(x);
    if constexpr (kOperation == Link::kSilu) return Silu()(x);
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

template <int kBlocks, class Position>
HWY_INLINE Strip<kBlocks> loadOperand(const Link &link, const Position &position, const void *operand) {
    Strip<kBlocks> strip;
    if (link.uniform) {
        strip.fill(V(*static_cast<const float *>(operand)));
    } else if (link.dtype == kF32) {
        strip.load(position, static_cast<const float *>(operand));
    } else {
        link.dtype == kF16 ? strip.load(position, static_cast<const F16 *>(operand))
                           : strip.load(position, static_cast<const BF16 *>(operand));
    }
    return strip;
}

template <int kBlocks>
HWY_INLINE void combine(Strip<kBlocks> &running, Link::Operation operation, const Strip<kBlocks> &other) {
    switch (operation) {
    case Link::kAdd: return running.template combine<Link::kAdd>(other);
    case Link::kSubtract: return running.template combine<Link::kSubtract>(other);
    case Link::kSubtractFrom: return running.template combine<Link::kSubtractFrom>(other);
    case Link::kMultiply: return running.template combine<Link::kMultiply>(other);
    case Link::kMinimum: return running.template combine<Link::kMinimum>(other);
    default: return running.template combine<Link::kMaximum>(other);
    }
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
        default: combine(running, link.operation, loadOperand<kBlocks>(link, position, operand)); break;
        case Link::kSquare: running.template combine<Link::kMultiply>(running); break;
        case Link::kSigmoid: running.template combine<Link::kSigmoid>(running); break;
        case Link::kSilu: running.template combine<Link::kSilu>(running); break;
        case Link::kLoad: running = loadOperand<kBlocks>(link, position, operand); break;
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
