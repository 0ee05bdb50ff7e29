// For all devices. No guard, no includes: read after the device's own functions.

template <class V> INFINI_INLINE V capped(V logit, float cap) {
    return cap == 0 ? logit : V(cap) * tanh(logit / V(cap));
}
