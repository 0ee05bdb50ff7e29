// For all devices. No guard, no includes.

template <class V> INFINI_INLINE V combined(Combine combine, V total, V update, V alpha) {
    return combine == Combine::kMultiply ? total * update : total + alpha * update;
}
