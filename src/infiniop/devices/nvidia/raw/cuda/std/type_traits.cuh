// The traits that kernels choose their code by. The names of parameters are reserved, since users define T.
#pragma once

namespace std {

template <class _Tp, _Tp __v> struct integral_constant {
    using value_type = _Tp;
    using type = integral_constant;
    static constexpr _Tp value = __v;
    __device__ constexpr operator _Tp() const noexcept { return __v; }
    __device__ constexpr _Tp operator()() const noexcept { return __v; }
};
template <bool __v> using bool_constant = integral_constant<bool, __v>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <class, class> struct is_same : false_type {};
template <class _Tp> struct is_same<_Tp, _Tp> : true_type {};

template <bool, class _Tp = void> struct enable_if {};
template <class _Tp> struct enable_if<true, _Tp> { using type = _Tp; };
template <bool __v, class _Tp = void> using enable_if_t = typename enable_if<__v, _Tp>::type;

template <bool, class _Tp, class _Up> struct conditional { using type = _Up; };
template <class _Tp, class _Up> struct conditional<true, _Tp, _Up> { using type = _Tp; };
template <bool __v, class _Tp, class _Up> using conditional_t = typename conditional<__v, _Tp, _Up>::type;

template <class...> using void_t = void;
template <class _Tp> __device__ _Tp &&declval() noexcept;

#define INFINIOP_REMOVAL(name, decorated)                                                                              \
    template <class _Tp> struct name { using type = _Tp; };                                                            \
    template <class _Tp> struct name<decorated> { using type = _Tp; };                                                 \
    template <class _Tp> using name##_t = typename name<_Tp>::type;
INFINIOP_REMOVAL(remove_const, const _Tp)
INFINIOP_REMOVAL(remove_volatile, volatile _Tp)
INFINIOP_REMOVAL(remove_reference, _Tp &)
INFINIOP_REMOVAL(remove_pointer, _Tp *)
#undef INFINIOP_REMOVAL
template <class _Tp> struct remove_reference<_Tp &&> { using type = _Tp; };
template <class _Tp> struct remove_pointer<_Tp *const> { using type = _Tp; };
template <class _Tp> struct remove_cv : remove_const<remove_volatile_t<_Tp>> {};
template <class _Tp> using remove_cv_t = typename remove_cv<_Tp>::type;

// An argument that is passed by value decays.
template <class _Tp> __device__ auto __decayed(_Tp) -> enable_if<true, _Tp>;
template <class _Tp> struct decay : decltype(__decayed(declval<_Tp>())) {};
template <class _Tp> using decay_t = typename decay<_Tp>::type;

template <class _Tp, class... _Ts> struct __is_among : false_type {};
template <class _Tp, class _Up, class... _Ts>
struct __is_among<_Tp, _Up, _Ts...>
    : bool_constant<is_same<remove_cv_t<_Tp>, _Up>::value || __is_among<_Tp, _Ts...>::value> {};

template <class _Tp> struct is_void : __is_among<_Tp, void> {};
template <class _Tp> struct is_const : is_same<_Tp, const _Tp> {};
template <class _Tp>
struct is_pointer : bool_constant<!is_same<remove_cv_t<_Tp>, remove_pointer_t<remove_cv_t<_Tp>>>::value> {};
template <class _Tp> struct is_floating_point : __is_among<_Tp, float, double> {};
template <class _Tp>
struct is_unsigned : __is_among<_Tp, bool, conditional_t<(char(-1) > 0), char, bool>, unsigned char, unsigned short,
                                unsigned, unsigned long, unsigned long long> {};
template <class _Tp>
struct is_integral
    : bool_constant<is_unsigned<_Tp>::value || __is_among<_Tp, char, signed char, short, int, long, long long>::value> {
};
template <class _Tp> struct is_arithmetic : bool_constant<is_integral<_Tp>::value || is_floating_point<_Tp>::value> {};
template <class _Tp> struct is_signed : bool_constant<is_arithmetic<_Tp>::value && !is_unsigned<_Tp>::value> {};

#if __cplusplus >= 201402L
template <class _Tp, class _Up> constexpr bool is_same_v = is_same<_Tp, _Up>::value;
template <class _Tp> constexpr bool is_void_v = is_void<_Tp>::value;
template <class _Tp> constexpr bool is_const_v = is_const<_Tp>::value;
template <class _Tp> constexpr bool is_pointer_v = is_pointer<_Tp>::value;
template <class _Tp> constexpr bool is_floating_point_v = is_floating_point<_Tp>::value;
template <class _Tp> constexpr bool is_unsigned_v = is_unsigned<_Tp>::value;
template <class _Tp> constexpr bool is_integral_v = is_integral<_Tp>::value;
template <class _Tp> constexpr bool is_arithmetic_v = is_arithmetic<_Tp>::value;
template <class _Tp> constexpr bool is_signed_v = is_signed<_Tp>::value;
#endif

} // namespace std
