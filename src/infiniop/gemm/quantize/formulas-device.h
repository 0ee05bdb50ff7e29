// For all devices. No guard, no includes: read after the device's own functions.

// Truncating this rounds x, with ties away from zero.
template <class V> INFINI_INLINE V nudged(V x) { return x + copysign(V(0.49999997F), x); }
