// The functions of <algorithm> and <utility> on single values. NVRTC has std::move and std::forward built in.
#pragma once

namespace std {

template <class _Tp> __device__ constexpr const _Tp &min(const _Tp &__a, const _Tp &__b) {
    return __b < __a ? __b : __a;
}
template <class _Tp> __device__ constexpr const _Tp &max(const _Tp &__a, const _Tp &__b) {
    return __a < __b ? __b : __a;
}

template <class _Tp> __device__ constexpr const _Tp &clamp(const _Tp &__v, const _Tp &__low, const _Tp &__high) {
    return __v < __low ? __low : __high < __v ? __high : __v;
}

template <class _Tp> __device__ void swap(_Tp &__a, _Tp &__b) {
    _Tp __kept = static_cast<_Tp &&>(__a);
    __a = static_cast<_Tp &&>(__b);
    __b = static_cast<_Tp &&>(__kept);
}

} // namespace std
