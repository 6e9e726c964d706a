// Many pieces in one launch. A team of threads takes each tile of a table: see `src/backend/tables.rs`.
#pragma once
#include "rows.cuh"
#include "view_generic.cuh"

struct Team {
  u64 tile;
  u32 lane, size;

  __device__ explicit Team(const BatchParams &p) : size(1u << p.team_bits) {
    tile = (u64(blockIdx.x) * BATCH_THREADS + threadIdx.x) >> p.team_bits;
    lane = threadIdx.x & (size - 1);
  }
};

constexpr u32 SKEWED_FROM_BYTES = 8192;

// See `request::batch::Bytes`.
struct ByteTile {
  u64 target, source, bytes;
};

// The team starts `skew` units before the first.
template <class Unit, int U>
__device__ void copy_units(const ByteTile &tile, u32 count, const Team &team, u32 skew = 0) {
  RowsParams row = {};
  row.source.base = 1, row.row_bytes = tile.bytes;
#pragma unroll 1
  for (u32 first = team.lane - skew; int(first) < int(count); first += U * team.size) {
    Unit units[U];
#pragma unroll
    for (int u = 0; u < U; u++)
      if (first + u * team.size < count) units[u].load(row, tile.target, tile.source, first + u * team.size);
    end_of_loads();
#pragma unroll
    for (int u = 0; u < U; u++)
      if (first + u * team.size < count) units[u].store(tile.target, first + u * team.size);
  }
}

__device__ inline void copy_tiles(const BatchParams &p, u64 tiles) {
  const Team team(p);
  wait_for_earlier_work();
  if (team.tile >= p.count) return;
  const ByteTile tile = reinterpret_cast<const ByteTile *>(tiles)[team.tile];
  const u32 bytes = tile.bytes, alignment = tile.target | tile.source | bytes;
  // A warp that starts within a line of the target sends the link two short packets.
  const auto skew = [&](u64 first_target) { return bytes < SKEWED_FROM_BYTES ? 0 : u32(first_target) % 128 / 16; };
  if (alignment % 16 == 0)
    copy_units<WordUnit<uint4>, BATCH_UNITS>(tile, bytes / 16, team, skew(tile.target));
  else if (alignment % 8 == 0)
    copy_units<WordUnit<uint2>, 2 * BATCH_UNITS>(tile, bytes / 8, team);
  else if (alignment % 4 == 0 && bytes < 512)
    copy_units<WordUnit<u32>, BATCH_UNITS>(tile, bytes / 4, team);
  else if (bytes < 64)
    copy_units<WordUnit<u8>, BATCH_UNITS>(tile, bytes, team);
  else
    copy_units<ShiftedUnit, SHIFTED_UNITS_PER_THREAD>(
        tile, SHIFTED_EDGE_UNITS + bytes / 16, team,
        skew(tile.target + ShiftedUnit::head_of(tile.target, tile.source)));
}

// The addresses of a thread's elements of one link: those numbered `first`, and then every `step`.
struct Elements {
  u64 target[BATCH_UNITS], source[BATCH_UNITS];
  u32 first, step, count;

  __device__ Elements(const Link &link, const LinkAxis *axes, u32 first_number, u32 team_size)
      : first(first_number), step(team_size), count(link.count) {
    u32 rest[BATCH_UNITS];
#pragma unroll
    for (u32 u = 0; u < BATCH_UNITS; u++) target[u] = link.target, source[u] = link.source, rest[u] = first + u * step;
#pragma unroll 1
    for (u32 number = 0; number < link.rank; number++) {
      const LinkAxis axis = axes[number];
      const AxisParams divisor = {axis.extent, axis.multiplier, u32(32 - __clz(axis.extent - 1)), {}};
#pragma unroll
      for (u32 u = 0; u < BATCH_UNITS; u++) {
        const u32 outer = quotient(rest[u], divisor), coordinate = rest[u] - outer * axis.extent;
        target[u] += u64(axis.target) * coordinate, source[u] += u64(axis.source) * coordinate, rest[u] = outer;
      }
    }
  }

  // With `__cvta_global_to_generic` on these addresses, nvcc 13 compiles for many minutes.
  template <class T> __device__ static T &at(u64 address) { return *reinterpret_cast<T *>(address); }

  template <class T> __device__ Pack<T, BATCH_UNITS> load(const u64 (&addresses)[BATCH_UNITS]) const {
    Pack<T, BATCH_UNITS> values = {};
#pragma unroll
    for (u32 u = 0; u < BATCH_UNITS; u++)
      if (first + u * step < count) values.at[u] = at<T>(addresses[u]);
    return values;
  }

  template <class T> __device__ void store(const Pack<T, BATCH_UNITS> &values) const {
#pragma unroll
    for (u32 u = 0; u < BATCH_UNITS; u++)
      if (first + u * step < count) at<T>(target[u]) = values.at[u];
  }

  // See `Elementwise::take_words`.
  __device__ void copy_words(Type word) const {
    const auto copy = [&](auto type) {
      const auto words = load<decltype(type)>(source);
      end_of_loads();
      store(words);
    };
    word == Type::U8    ? copy(u8())
    : word == Type::U16 ? copy(u16())
    : word == Type::U32 ? copy(u32())
    : word == Type::U64 ? copy(u64())
                        : copy(uint4());
  }

  template <bool assigns> __device__ void combine(Op op, Type target_type, Type source_type) const {
    ViewParams view = {};
    view.op = op, view.source_type = source_type;
    // The target's loads come after a branch that waits for the source's.
#pragma unroll
    for (u32 u = 0; u < BATCH_UNITS; u++)
      if (!assigns && first + u * step < count) prefetch_to_l2(target[u]);
    const Numbers numbers(source_type, [&](auto type) { return load<decltype(type)>(source); });
    with_type(target_type, [&](auto type) {
      using T = decltype(type);
      const GenericPack<T> others = numbers.as<T>(view);
      GenericPack<T> values = others;
      if constexpr (!assigns) values = load<T>(target), Math<T>::apply(view, values, others, 0);
      store(values);
    });
  }
};

// Out of line, so that its many branches on types stay out of the loop over a chain.
template <bool assigns> __device__ __noinline__ void combine_link(const Link *at, Op op, u32 first, u32 team_size) {
  const Link link = *at;
  const Elements elements(link, reinterpret_cast<const LinkAxis *>(at + 1), first, team_size);
  elements.combine<assigns>(op, Type(link.target_type), Type(link.source_type));
}

// The links of a chain number their common target alike, so each element meets one thread, and its links in order.
template <bool only_copies> __device__ void apply_tiles(const BatchParams &p) {
  const Team team(p);
  wait_for_earlier_work();
  if (team.tile >= p.count) return;
  const ChainTile tile = reinterpret_cast<const ChainTile *>(p.tiles)[team.tile];
  for (const auto *next = reinterpret_cast<const Link *>(p.table + 8 * u64(tile.link));;) {
    const Link link = *next;
    const auto *axes = reinterpret_cast<const LinkAxis *>(next + 1);
    const u32 first = tile.first + team.lane;
    if (only_copies || (p.op == Op::Assign && link.target_type == link.source_type))
      Elements(link, axes, first, team.size).copy_words(Type(link.target_type));
    else if (p.op == Op::Assign)
      combine_link<true>(next, p.op, first, team.size);
    else
      combine_link<false>(next, p.op, first, team.size);
    if (only_copies || !link.has_next) return;
    next = reinterpret_cast<const Link *>(axes + link.rank);
  }
}
