// The ways of walking a nest whose source runs along another axis than its target: in tiles, through shared memory.
#pragma once
#include "view_shapes.cuh"

// A block's tile. The target runs along its first axis, and the source along its second.
struct Tile {
  PositionParams corner;
  // The elements from the corner to the nest's edges.
  u32 room[2];

  __device__ Tile(const ViewParams &p) : corner(Units<1>(p, blockIdx.x, 0).at[0]) {
    u32 number = blockIdx.x;
#pragma unroll
    for (int axis = 0; axis < 2; axis++) {
      const u32 outer = quotient(number, p.axes[axis]);
      room[axis] = p.tiled[axis].extent - (number - outer * p.axes[axis].extent) * p.tile_sides[axis];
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
  const Tile tile(p);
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

// For a nest with one short axis, such as an image's channels. A tile has all of that axis, and the block moves along
// the other in U steps of one element a thread. On the side that is interleaved, neighbouring threads take the channels
// of one pixel; on the other, a segment of pixels of one channel.
template <class Do> __device__ void view_bands(const ViewParams &p) {
  using T = typename Do::Target;
  using S = typename Do::Source;
  constexpr int U = BAND_PACKS * Do::lanes < BAND_STEPS ? BAND_PACKS * Do::lanes : BAND_STEPS;
  __shared__ S shared[U][BAND_THREADS + 2 * BAND_CHANNELS];
  const Tile tile(p);
  const bool source_is_interleaved = p.tile_sides[1] < p.tile_sides[0];
  const AxisParams &channels = p.tiled[source_is_interleaved], &pixels = p.tiled[!source_is_interleaved];
  const u32 step = max(p.tile_sides[0], p.tile_sides[1]) / U,
            room = source_is_interleaved ? tile.room[0] : tile.room[1];
  struct Place {
    PositionParams at;
    u32 slot;
    int pixels_left;
  };
  const auto place = [&](bool is_interleaved) {
    const u32 segment_bits = is_interleaved ? 0 : step % 32 ? 4 : 5, segment = threadIdx.x >> segment_bits;
    const u32 turn = quotient(segment, channels), channel = segment - turn * channels.extent;
    const u32 pixel = threadIdx.x + ((turn - segment) << segment_bits);
    // The padding spreads a pixel's channels over the banks.
    const u32 slot = channel * (step + quotient(31, channels) + 1) + pixel;
    return Place{moved(moved(tile.corner, channels, channel), pixels, pixel), slot, int(room - pixel)};
  };
  const Place from = place(source_is_interleaved), to = place(!source_is_interleaved);
  const u32 from_step = step * pixels.step.source, to_step = step * pixels.step.target;
  Pack<S, U> source = {};
  Pack<T, U> values = {};
  wait_for_earlier_work();
#pragma unroll
  for (int u = 0; u < U; u++) {
    if (int(u * step) < from.pixels_left) source.at[u] = source_at<S>(p, from.at.source + u * from_step);
    if (Do::reads_target && int(u * step) < to.pixels_left) values.at[u] = target_at<T>(p, to.at.target + u * to_step);
  }
  end_of_loads();
#pragma unroll
  for (int u = 0; u < U; u++) shared[u][from.slot] = source.at[u];
  __syncthreads();
#pragma unroll
  for (int u = 0; u < U; u++) source.at[u] = shared[u][to.slot];
  Do::apply(p, values, source, 0);
#pragma unroll
  for (int u = 0; u < U; u++)
    if (int(u * step) < to.pixels_left) target_at<T>(p, to.at.target + u * to_step) = values.at[u];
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
  const Tile tile(p);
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
