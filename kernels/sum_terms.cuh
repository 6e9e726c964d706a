// Adding packs of elements in their wide type.
#pragma once
#include "common.cuh"
#include "numbers.cuh"

// How many terms a thread has on their way at once.
constexpr u32 TERMS_AT_ONCE = 4;

template <class T, int L> struct alignas(sizeof(T) * L < 16 ? sizeof(T) * L : 16) Lanes {
  T at[L];
};

// Small integers that fill a word, which takes far fewer registers than one for each.
template <class T> struct InWord {
  u32 bits;
};

template <class T> constexpr bool is_word = std::is_same_v<T, InWord<u8>> || std::is_same_v<T, InWord<u16>>;

template <class T> __device__ T plus(T a, T b) {
  if constexpr (is_word<T>)
    return {std::is_same_v<T, InWord<u8>> ? __vadd4(a.bits, b.bits) : __vadd2(a.bits, b.bits)};
  else
    return arithmetic<Op::Add>(a, b);
}

// What a pack of T is made of, and how many of those.
template <class T> using Packed = std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4, InWord<T>, T>;
template <class T> constexpr int pack_lanes = PACK_BYTES / sizeof(Packed<T>);

template <class To, class From, int L> __device__ Lanes<To, L> lanes_as(const Lanes<From, L> &values) {
  Lanes<To, L> result;
#pragma unroll
  for (int k = 0; k < L; k++) result.at[k] = To(values.at[k]);
  return result;
}

// In one access, which the compiler does not make of a struct of small elements by itself.
template <class Value> __device__ Value load_lanes(u64 address) {
  using Access = std::conditional_t<sizeof(Value) % 16 == 0, Lanes<uint4, (sizeof(Value) + 15) / 16>, Value>;
  const Access bits = *reinterpret_cast<const Access *>(address);
  return from_bits<Value>(bits);
}

// For terms that are not read again, which then leave more of L2 to the targets.
template <class Value> __device__ Value load_lanes_once(u64 address) {
  if constexpr (sizeof(Value) == 16)
    return from_bits<Value>(__ldcs(reinterpret_cast<const uint4 *>(address)));
  else
    return load_lanes<Value>(address);
}

template <class Value> __device__ void store_lanes(u64 address, const Value &value) {
  if constexpr (sizeof(Value) == 16)
    __stwb(reinterpret_cast<uint4 *>(address), from_bits<uint4>(value));
  else
    *reinterpret_cast<Value *>(address) = value;
}

// Adds `count` terms of type `Term`, in order. `next()` gives the address of one after the other.
template <class Term, class W, int L, class Next> __device__ void add_terms(Lanes<W, L> &sum, u32 count, Next next) {
  constexpr u32 N = sizeof(Term) * L > 16 ? TERMS_AT_ONCE / 2 : TERMS_AT_ONCE;
#pragma unroll 1
  for (u32 done = 0; done < count; done += N) {
    u64 addresses[N] = {};
    Lanes<Term, L> terms[N] = {};
#pragma unroll
    for (u32 n = 0; n < N; n++)
      if (done + n < count) addresses[n] = next();
#pragma unroll
    for (u32 n = 0; n < N; n++)
      if (done + n < count) terms[n] = load_lanes<Lanes<Term, L>>(addresses[n]);
    end_of_loads();
#pragma unroll
    for (u32 n = 0; n < N; n++)
#pragma unroll
      for (int k = 0; k < L; k++)
        if (done + n < count) sum.at[k] = plus(sum.at[k], W(terms[n].at[k]));
  }
}
