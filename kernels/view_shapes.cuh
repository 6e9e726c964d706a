// The ways of walking a view's nest: along the target's rows in elements or packs, or in tiles that transpose.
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
template <int bytes> using Word = std::conditional_t<bytes == 16, uint4, std::conditional_t<bytes == 8, uint2, u32>>;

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

// A block's tile. The target runs along its first axis, and the source along its second.
struct Tile {
  PositionParams corner;
  // The elements from the corner to the nest's edges.
  u32 room[2];

  __device__ Tile(const ViewParams &p, u32 side) : corner(Units<1>(p, blockIdx.x, 0).at[0]) {
    u32 number = blockIdx.x;
#pragma unroll
    for (int axis = 0; axis < 2; axis++) {
      const u32 outer = quotient(number, p.axes[axis]);
      room[axis] = p.tiled[axis].extent - (number - outer * p.axes[axis].extent) * side;
      number = outer;
    }
  }

  __device__ bool has(u32 along, u32 across) const { return along < room[0] && across < room[1]; }

  __device__ PositionParams at(const ViewParams &p, u32 along, u32 across) const {
    return moved(moved(corner, p.tiled[0], along), p.tiled[1], across);
  }
};

// Transposes single elements in shared memory.
template <class Do> __device__ void view_tiles(const ViewParams &p) {
  using T = typename Do::Target;
  using S = typename Do::Source;
  constexpr int SIDE = Do::lanes > 1 ? TILE_SIDE : TILE_SIDE / 2, ROWS = VIEW_THREADS / SIDE, U = SIDE / ROWS;
  __shared__ S shared[SIDE][SIDE + (sizeof(S) < 4 ? 4 / sizeof(S) : 1)];
  const Tile tile(p, SIDE);
  const u32 x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;
  const u32 from = tile.at(p, y, x).source, to = tile.at(p, x, y).target;
  const u32 from_step = ROWS * p.tiled[0].step.source, to_step = ROWS * p.tiled[1].step.target;
  Pack<S, U> source = {};
  Pack<T, U> values = {};
  wait_for_earlier_work();
#pragma unroll
  for (int u = 0; u < U; u++) {
    if (tile.has(y + u * ROWS, x)) source.at[u] = source_at<S>(p, from + u * from_step);
    if (Do::reads_target && tile.has(x, y + u * ROWS)) values.at[u] = target_at<T>(p, to + u * to_step);
  }
  end_of_loads();
#pragma unroll
  for (int u = 0; u < U; u++) shared[y + u * ROWS][x] = source.at[u];
  __syncthreads();
#pragma unroll
  for (int u = 0; u < U; u++) source.at[u] = shared[x][y + u * ROWS];
  Do::apply(p, values, source, 0);
#pragma unroll
  for (int u = 0; u < U; u++)
    if (tile.has(x, y + u * ROWS)) target_at<T>(p, to + u * to_step) = values.at[u];
}

// Each thread transposes a square of packs in its registers, and the squares change threads in shared memory, so both
// sides move in whole packs and long runs. For assignments, with extents that are whole packs.
template <class Do> __device__ void view_squares(const ViewParams &p) {
  constexpr int L = Do::lanes < SQUARE_LANES ? Do::lanes : SQUARE_LANES;
  using Sources = Pack<typename Do::Source, L>;
  using Targets = Pack<typename Do::Target, L>;
  using SourceWord = Word<sizeof(Sources)>;
  using TargetWord = Word<sizeof(Targets)>;
  __shared__ TargetWord shared[L][SQUARE_THREADS][SQUARE_THREADS + 1];
  const Tile tile(p, L * SQUARE_THREADS);
  const u32 x = threadIdx.x % SQUARE_THREADS, y = threadIdx.x / SQUARE_THREADS;
  const u32 from = tile.at(p, L * y, L * x).source, to = tile.at(p, L * x, L * y).target;
  wait_for_earlier_work();
  if (tile.has(L * y, L * x)) {
    SourceWord rows[L];
#pragma unroll
    for (int row = 0; row < L; row++) rows[row] = source_at<SourceWord>(p, from + row * p.tiled[0].step.source);
#pragma unroll
    for (int column = 0; column < L; column++) {
      Sources source;
      Targets values;
#pragma unroll
      for (int row = 0; row < L; row++) source.at[row] = from_bits<Sources>(rows[row]).at[column];
      Do::apply(p, values, source, 0);
      shared[column][y][x] = from_bits<TargetWord>(values);
    }
  }
  __syncthreads();
  if (tile.has(L * x, L * y)) {
#pragma unroll
    for (int column = 0; column < L; column++) store(p, to + column * p.tiled[1].step.target, shared[column][x][y]);
  }
}
