// For all devices. No guard, no includes: read after the device's own functions.

// `up` matters only if the activation is gated.
template <class V> INFINI_INLINE V activated(packed::Activation activation, V gate, V up) {
    using packed::Activation;
    if (activation == Activation::kNone) return gate;
    if (activation == Activation::kSituglu)
        return timesSigmoid(V(100) * tanh(gate * V(0.25)) * tanh(up * V(0.04)), gate);
    return activation == Activation::kSilu ? timesSigmoid(gate, gate) : timesSigmoid(gate, gate) * up;
}
