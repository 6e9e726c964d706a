// The `ucl_type` of each C++ element type. It is C++11, for the drop-in headers' sake.
#ifndef UCLMEM_CPP_TYPES_HPP
#define UCLMEM_CPP_TYPES_HPP

#include "../ucl.h"

#include <complex>
#include <type_traits>

struct __half;
struct __nv_bfloat16;

namespace uclmem {

/// Storage for programs that have no half-precision types of their own.
struct Half {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

template <ucl_type type> using TypeIs = std::integral_constant<ucl_type, type>;

/// `value` is 0 for a type that views cannot hold. Specialise it for a type of your own that has a `ucl_type`'s bits.
template <class T, class = void> struct TypeOf : TypeIs<ucl_type(0)> {};

template <class T>
struct TypeOf<
    T, typename std::enable_if<std::is_integral<T>::value && !std::is_same<T, bool>::value && sizeof(T) <= 8>::type>
    : TypeIs<ucl_type((std::is_signed<T>::value ? UCL_TYPE_I8 : UCL_TYPE_U8) + (sizeof(T) == 8 ? 3 : sizeof(T) / 2))> {
};
template <> struct TypeOf<Half> : TypeIs<UCL_TYPE_F16> {};
template <> struct TypeOf<__half> : TypeIs<UCL_TYPE_F16> {};
template <> struct TypeOf<BFloat16> : TypeIs<UCL_TYPE_BF16> {};
template <> struct TypeOf<__nv_bfloat16> : TypeIs<UCL_TYPE_BF16> {};
template <> struct TypeOf<float> : TypeIs<UCL_TYPE_F32> {};
template <> struct TypeOf<double> : TypeIs<UCL_TYPE_F64> {};
template <> struct TypeOf<std::complex<float>> : TypeIs<UCL_TYPE_COMPLEX_F32> {};
template <> struct TypeOf<std::complex<double>> : TypeIs<UCL_TYPE_COMPLEX_F64> {};

template <class T> constexpr ucl_type type_of() {
  static_assert(TypeOf<typename std::remove_cv<T>::type>::value != 0, "this type has no ucl_type");
  return TypeOf<typename std::remove_cv<T>::type>::value;
}

} // namespace uclmem

#endif
