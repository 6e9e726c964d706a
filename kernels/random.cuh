// The counter-based generator, and Gaussian pairs by Box and Muller's method.
//
// Those are bound by their instructions. The library's functions spend half of theirs on arguments that cannot occur
// here, and on digits beyond the documented tolerance.
#pragma once
#include "numbers.cuh"

__device__ inline u64 random_word(u64 key, u64 counter) {
  u64 word = key + counter * 0x9E3779B97F4A7C15;
  word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9;
  word = (word ^ word >> 27) * 0x94D049BB133111EB;
  return word ^ word >> 31;
}

__device__ inline double unit_f64(u64 word) { return double(int64_t(word >> 11)) * 0x1p-53; }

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

// Taylor series in the argument's square, highest term first: atanh(x) / x, sin(x) / x and cos(x).
__constant__ double ATANH_TERMS[] = {1. / 17, 1. / 15, 1. / 13, 1. / 11, 1. / 9, 1. / 7, 1. / 5, 1. / 3, 1};
__constant__ double SINE_TERMS[] = {-1. / 1307674368000, 1. / 6227020800, -1. / 39916800, 1. / 362880,
                                    -1. / 5040,          1. / 120,        -1. / 6,        1};
__constant__ double COSINE_TERMS[] = {-1. / 87178291200, 1. / 479001600, -1. / 3628800, 1. / 40320,
                                      -1. / 720,         1. / 24,        -1. / 2,       1};

template <int N> __device__ double series(const double (&terms)[N], double x) {
  double sum = terms[0];
#pragma unroll
  for (int k = 1; k < N; k++) sum = fma(sum, x * x, terms[k]);
  return sum;
}

__device__ inline double squared_radius(double chance) {
  constexpr int ROOT_OF_HALF = 0x3FE6A09E;
  const int exponent = (__double2hiint(chance) - ROOT_OF_HALF) >> 20;
  const double near_one = __hiloint2double(__double2hiint(chance) - exponent * (1 << 20), __double2loint(chance));
  // The hardware's reciprocal has 20 bits, and one step triples them.
  double inverse;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(near_one + 1));
  const double error = fma(-(near_one + 1), inverse, 1.0), rough = (near_one - 1) * inverse;
  const double ratio = fma(rough, fma(error, error, error), rough);
  return fma(-4 * ratio, series(ATANH_TERMS, ratio), exponent * -1.3862943611198906);
}

__device__ inline double square_root(double square) {
  double inverse;
  // The addition keeps it finite at zero, and changes no other value that occurs.
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(square + 0x1p-200));
  const double rough = square * inverse, error = fma(-rough, inverse, 1.0);
  return fma(rough * error, fma(error, 0.375, 0.5), rough);
}

__device__ inline double2 gaussian_pair(u64 key, u64 pair, double mean, double deviation) {
  const double radius = square_root(squared_radius(1 - unit_f64(random_word(key, 2 * pair))));
  // A whole turn is 2^64, from the angle -pi. What is left beside the nearest quarter is at most an eighth.
  const u64 turn = random_word(key, 2 * pair + 1) & ~u64(0x7FF);
  const u32 quarter = (u32(turn >> 32) + (5u << 29)) >> 30;
  const double rest = double(int64_t(turn << 2)) * (3.141592653589793 * 0x1p-65);
  const double sine = rest * series(SINE_TERMS, rest), cosine = series(COSINE_TERMS, rest);
  const double x = quarter & 1 ? -sine : cosine, y = quarter & 1 ? cosine : sine,
               length = quarter & 2 ? -radius : radius;
  return {fma(deviation, length * x, mean), fma(deviation, length * y, mean)};
}
