// Shared by all devices. No guard, no includes: read once for each SIMD target, and as text by NVRTC.

// c0 + c1 x + c2 x^2 + ...
template <class V, class... Higher> INFINI_INLINE V polynomial(V x, double c0, Higher... higher) {
    if constexpr (sizeof...(higher) == 0) {
        return V(c0);
    } else {
        return fma(polynomial(x, higher...), x, V(c0));
    }
}
