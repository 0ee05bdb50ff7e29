// Rotates the pairs of one head into y, which may be x.
#if defined(INFINI_ROPE_ROTATE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_ROPE_ROTATE_INL_H
#undef INFINI_ROPE_ROTATE_INL_H
#else
#define INFINI_ROPE_ROTATE_INL_H
#endif

#include "common/cpu/span-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {

template <class T, class From>
HWY_INLINE void rotateHalves(T *y, const From *x, const Wide<T> *sin, const Wide<T> *cos, int64_t pairs, bool stream) {
    using V = VecFor<T>;
    forEachBlock<V>(0, pairs, pairs, [&](const auto &position) HWY_ATTR {
        const Block<V> u = position.load(x), v = position.load(x + pairs), s = position.load(sin),
                       c = position.load(cos);
        position.store(map([](V u, V v, V s, V c) HWY_ATTR { return fma(u, c, -(v * s)); }, u, v, s, c), y, stream);
        position.store(map([](V u, V v, V s, V c) HWY_ATTR { return fma(v, c, u * s); }, u, v, s, c), y + pairs,
                       stream);
    });
}

// Gives each element an entry, and each sine its sign, as rotateAdjacent() takes them.
template <class T> HWY_INLINE void spreadOverAdjacent(T *sin, T *cos, int64_t pairs) {
    for (int64_t i = pairs; i-- > 0;) {
        cos[2 * i] = cos[2 * i + 1] = cos[i];
        sin[2 * i] = -(sin[2 * i + 1] = sin[i]);
    }
}

template <class T, class From>
HWY_INLINE void rotateAdjacent(T *y, const From *x, const Wide<T> *sin, const Wide<T> *cos, int64_t pairs,
                               bool stream) {
    using V = VecFor<T>;
    const auto rotate = [](V x, V s, V c) HWY_ATTR { return fma(x, c, V(hn::Reverse2(typename V::Tag(), x.raw)) * s); };
    forEachBlock<V>(0, 2 * pairs, 2 * pairs, [&](const auto &position) HWY_ATTR {
        position.store(map(rotate, position.load(x), position.load(sin), position.load(cos)), y, stream);
    });
}

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
