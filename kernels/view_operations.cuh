// What is done to a view's elements. An operation makes a pack of L target elements from their old values, the source's
// and the first one's index. `view_shapes.cuh` walks the views. `src/backend/cpu/patterns.rs` has the fills' formulas.
#pragma once
#include "numbers.cuh"

template <class T, int L> struct Pack {
  T at[L];
};

template <class T, class S, bool reads_old_values, bool has_source> struct Operation {
  using Target = T;
  using Source = S;
  static constexpr bool reads_target = reads_old_values, reads_source = has_source;
  // Whether a pack of several elements must start at an even index.
  static constexpr bool draws_pairs = false;
  // How many elements of the larger type fill one access.
  static constexpr int lanes = PACK_BYTES / (sizeof(T) > sizeof(S) ? sizeof(T) : sizeof(S));
};

template <class T, class S = T> struct Assign : Operation<T, S, false, true> {
  template <int L> __device__ static void apply(const ViewParams &, Pack<T, L> &values, const Pack<S, L> &source, u64) {
#pragma unroll
    for (int k = 0; k < L; k++) {
      if constexpr (std::is_same_v<T, S>)
        values.at[k] = source.at[k];
      else
        values.at[k] = convert<T>(source.at[k]);
    }
  }
};

template <Op op, class T, int L> __device__ void update_each(Pack<T, L> &values, const Pack<T, L> &source) {
#pragma unroll
  for (int k = 0; k < L; k++) values.at[k] = arithmetic<op>(values.at[k], source.at[k]);
}

// Integer division needs the sign and reports zeros, so only the generic kernel asks for it.
template <class T, class S = T, bool divides = !std::is_integral_v<T>> struct Math : Operation<T, S, true, true> {
  template <int L>
  __device__ static void apply(const ViewParams &p, Pack<T, L> &values, const Pack<S, L> &unconverted, u64) {
    Pack<T, L> source;
    Assign<T, S>::apply(p, source, unconverted, 0);
    if (p.op == Op::Add)
      update_each<Op::Add>(values, source);
    else if (p.op == Op::Subtract)
      update_each<Op::Subtract>(values, source);
    else if (p.op == Op::Multiply)
      update_each<Op::Multiply>(values, source);
    else if constexpr (divides)
      update_each<Op::Divide>(values, source);
  }
};

template <class T> using Fill = Operation<T, T, false, false>;

template <class T> struct Constant : Fill<T> {
  template <int L> __device__ static void apply(const ViewParams &p, Pack<T, L> &values, const Pack<T, L> &, u64) {
#pragma unroll
    for (int k = 0; k < L; k++) values.at[k] = from_bits<T>(p.terms[0]);
  }
};

// Identity, linear and sequential.
template <class T> struct Affine : Fill<T> {
  template <int L>
  __device__ static void apply(const ViewParams &p, Pack<T, L> &values, const Pack<T, L> &, u64 first) {
    using W = Wide<T>;
    const W step = from_bits<W>(p.terms[0]), offset = from_bits<W>(p.terms[1]);
#pragma unroll
    for (int k = 0; k < L; k++) {
      const int64_t index = first + k * p.lane_index_step;
      W base = convert<W>(p.pattern == Pattern::Identity ? int64_t(index == 0) : index);
      if (is_half<T> && p.pattern == Pattern::Linear) base = W(T(base));
      values.at[k] = T(arithmetic<Op::Add>(arithmetic<Op::Multiply>(base, step), offset));
    }
  }
};

__device__ inline u64 random_word(u64 key, u64 counter) {
  u64 word = key + counter * 0x9E3779B97F4A7C15;
  word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9;
  word = (word ^ word >> 27) * 0x94D049BB133111EB;
  return word ^ word >> 31;
}

__device__ inline double unit_f64(u64 word) { return double(int64_t(word >> 11)) * 0x1p-53; }

// `draw(n)` gives elements 2n and 2n + 1. The indices of a pack are consecutive, from an even one.
template <class T, int L, class Draw> __device__ void draw_pairs(Pack<T, L> &values, u64 first, Draw draw) {
#pragma unroll
  for (int k = 0; k < L; k += 2) {
    const auto pair = draw((int64_t(first) >> 1) + k / 2);
    values.at[k] = T(L == 1 && first % 2 ? pair.y : pair.x);
    if constexpr (L > 1) values.at[k + 1] = T(pair.y);
  }
}

template <class T> struct Uniform : Fill<T> {
  static constexpr bool draws_pairs = std::is_same_v<Wide<T>, float>;

  template <int L>
  __device__ static void apply(const ViewParams &p, Pack<T, L> &values, const Pack<T, L> &, u64 first) {
    using W = Wide<T>;
    const W low = from_bits<W>(p.terms[0]), width = from_bits<W>(p.terms[1]);
    if constexpr (draws_pairs) {
      const auto place = [&](u32 bits) {
        return fminf(low + width * (float(bits >> 8) * 0x1p-24f), from_bits<W>(p.terms[2]));
      };
      draw_pairs(values, first, [&](u64 pair) {
        const u64 word = random_word(p.key, pair);
        return float2{place(u32(word)), place(u32(word >> 32))};
      });
    } else {
#pragma unroll
      for (int k = 0; k < L; k++) {
        const u64 word = random_word(p.key, first + k);
        if constexpr (std::is_integral_v<T>)
          values.at[k] = low + T(width ? __umul64hi(word, width) : word >> (64 - 8 * sizeof(T)));
        else
          values.at[k] = fmin(low + width * unit_f64(word), from_bits<W>(p.terms[2]));
      }
    }
  }
};

// -2 ln(chance). The hardware's logarithm has an absolute error, too large where the result is small; a series takes
// over.
__device__ inline float squared_radius(float chance) {
  float logarithm;
  asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(logarithm) : "f"(chance));
  const float gap = 1 - chance;
  return gap < 0x1p-6f ? gap * fmaf(gap, fmaf(gap, 2.0f / 3, 1), 2) : -1.38629436f * logarithm;
}

__device__ inline float2 gaussian_pair(u64 key, u64 pair, float mean, float deviation) {
  const u64 word = random_word(key, pair);
  float radius = squared_radius(fmaf(float(u32(word)), 0x1p-32f, 0x1p-33f)), sine, cosine;
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(radius));
  __sincosf(float(int32_t(word >> 32)) * (3.14159265f * 0x1p-31f), &sine, &cosine);
  return {fmaf(deviation, radius * cosine, mean), fmaf(deviation, radius * sine, mean)};
}

__device__ __noinline__ inline double2 gaussian_pair(u64 key, u64 pair, double mean, double deviation) {
  const double radius = sqrt(-2 * log(1 - unit_f64(random_word(key, 2 * pair))));
  double sine, cosine;
  sincospi(2 * unit_f64(random_word(key, 2 * pair + 1)) - 1, &sine, &cosine);
  return {mean + deviation * (radius * cosine), mean + deviation * (radius * sine)};
}

template <class T> struct Gaussian : Fill<T> {
  static constexpr bool draws_pairs = true;

  template <int L>
  __device__ static void apply(const ViewParams &p, Pack<T, L> &values, const Pack<T, L> &, u64 first) {
    const Wide<T> mean = from_bits<Wide<T>>(p.terms[0]), deviation = from_bits<Wide<T>>(p.terms[1]);
    draw_pairs(values, first, [&](u64 pair) { return gaussian_pair(p.key, pair, mean, deviation); });
  }
};
