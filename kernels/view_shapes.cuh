// The ways of walking a view's nest along the target's rows, in elements or packs.
//
// The units of all rows are numbered in one sequence, below 2^31, so every lane has work at any extents. Positions
// are 32-bit offsets, which halves the registers and the arithmetic; a larger nest takes several launches.
#pragma once
#include "common.cuh"
#include "view_operations.cuh"

__device__ inline u32 quotient(u32 number, const AxisParams &axis) {
  return (__umulhi(number, axis.multiplier) + number) >> axis.shift;
}

__device__ inline PositionParams moved(PositionParams at, const AxisParams &axis, u32 count) {
  return {at.target + axis.step.target * count, at.source + axis.step.source * count,
          at.index + axis.step.index * count};
}

// Where a thread's units are: those numbered `first`, and then every VIEW_THREADS up to `end`.
template <int U> struct Units {
  PositionParams at[U];
  u32 first, end;

  __device__ Units(const ViewParams &p, u32 first_number, u32 end_number) : first(first_number), end(end_number) {
    u32 rest[U];
#pragma unroll
    for (int u = 0; u < U; u++) at[u] = p.origin, rest[u] = first + u * VIEW_THREADS;
#pragma unroll 1
    for (u32 axis = 0; axis + 1 < p.rank; axis++) {
#pragma unroll
      for (int u = 0; u < U; u++) {
        const u32 outer = quotient(rest[u], p.axes[axis]);
        at[u] = moved(at[u], p.axes[axis], rest[u] - outer * p.axes[axis].extent);
        rest[u] = outer;
      }
    }
#pragma unroll
    for (int u = 0; u < U; u++) at[u] = moved(at[u], p.axes[p.rank - 1], rest[u]);
  }

  __device__ explicit Units(const ViewParams &p)
      : Units(p, blockIdx.x * p.block_units + threadIdx.x, min(p.count, (blockIdx.x + 1) * p.block_units)) {}

  template <class Body> __device__ void each(Body body) const {
#pragma unroll
    for (int u = 0; u < U; u++)
      if (first + u * VIEW_THREADS < end) body(u, at[u]);
  }
};

template <class T> __device__ T &target_at(const ViewParams &p, u32 offset) {
  return *static_cast<T *>(__cvta_global_to_generic(p.target + offset));
}

template <class T> __device__ const T &source_at(const ViewParams &p, u32 offset) {
  return *static_cast<const T *>(__cvta_global_to_generic(p.source + offset));
}

template <class T> __device__ void store(const ViewParams &p, u32 offset, T value) { target_at<T>(p, offset) = value; }

// Left to itself, the compiler splits the store of a word that was put together from elements.
__device__ inline void store(const ViewParams &p, u32 offset, uint2 word) {
  asm volatile("st.global.v2.u32 [%0], {%1, %2};" ::"l"(p.target + offset), "r"(word.x), "r"(word.y) : "memory");
}

__device__ inline void store(const ViewParams &p, u32 offset, uint4 word) {
  asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(p.target + offset), "r"(word.x), "r"(word.y),
               "r"(word.z), "r"(word.w)
               : "memory");
}

// What moves a pack in one access.
template <int bytes>
using Word = std::conditional_t<bytes == 16, uint4,
                                std::conditional_t<bytes == 8, uint2, std::conditional_t<bytes == 4, u32, u16>>>;

template <class Do, int U, int L, class TargetWord, class SourceWord> __device__ void along_rows(const ViewParams &p) {
  const Units<U> units(p);
  TargetWord old[U] = {};
  SourceWord source[U] = {};
  wait_for_earlier_work();
  units.each([&](int u, PositionParams at) {
    if (Do::reads_source) source[u] = source_at<SourceWord>(p, at.source);
    if (Do::reads_target) old[u] = target_at<TargetWord>(p, at.target);
  });
  if (Do::reads_source) end_of_loads();
  units.each([&](int u, PositionParams at) {
    auto values = from_bits<Pack<typename Do::Target, L>>(old[u]);
    Do::apply(p, values, from_bits<Pack<typename Do::Source, L>>(source[u]), at.index);
    store(p, at.target, from_bits<TargetWord>(values));
  });
}

// Loads of small elements fill the memory system only with five blocks on a processor.
template <class Do> constexpr int strided_blocks = Do::reads_source && Do::lanes > 2 ? LOADING_BLOCKS : 2;

template <class Do> __device__ void view_strided(const ViewParams &p) {
  constexpr int U = Do::lanes > 2 ? STRIDED_UNITS : PACKED_UNITS;
  along_rows<Do, U, 1, typename Do::Target, typename Do::Source>(p);
}

template <class Do> __device__ void view_packed(const ViewParams &p) {
  constexpr int L = Do::lanes;
  along_rows<Do, PACKED_UNITS, L, Word<L * sizeof(typename Do::Target)>, Word<L * sizeof(typename Do::Source)>>(p);
}

// Fills dense rows of any alignment. Each is cut at the aligned addresses, and only its first and last packs are
// partial. To give them a place, the nest's rows are L - 1 elements longer than the view's.
template <class Do> __device__ void view_ragged(const ViewParams &p) {
  using T = typename Do::Target;
  constexpr u32 L = Do::lanes;
  const u32 extent = p.tiled[0].extent - (L - 1);
  const u32 end = min(p.count, (blockIdx.x + 1) * p.block_units);
  wait_for_earlier_work();
#pragma unroll 1
  for (u32 number = blockIdx.x * p.block_units + threadIdx.x; number < end; number += VIEW_THREADS) {
    const PositionParams at = Units<1>(p, number, end).at[0];
    const u32 shift = u32(p.target + at.target) / sizeof(T) % L, offset = at.target - shift * sizeof(T);
    const u32 column = (number - quotient(number, p.axes[0]) * p.axes[0].extent) * L - shift;
    const u64 index = at.index - shift * p.lane_index_step;
    Pack<T, L> values;
    if (Do::draws_pairs && index % 2) {
      Pack<T, L + 2> wider;
      Do::apply(p, wider, {}, index - 1);
#pragma unroll
      for (u32 k = 0; k < L; k++) values.at[k] = wider.at[k + 1];
    } else {
      Do::apply(p, values, {}, index);
    }
    if (column < extent && column + L <= extent) {
      store(p, offset, from_bits<uint4>(values));
    } else {
#pragma unroll
      for (u32 k = 0; k < L; k++)
        if (column + k < extent) store(p, offset + k * sizeof(T), values.at[k]);
    }
  }
}
