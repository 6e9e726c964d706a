// Copies rows whose positions follow from a pitch or from an index list: 2D copies, 2D memsets and block copies.
//
// Rows are cut into units and the units of all rows are numbered in one sequence, so every lane has work at any width.
#pragma once
#include "common.cuh"

#include <type_traits>

// An index as two words, so that nothing has to wait for either load before the index is used.
struct LoadedIndex {
  uint32_t low = 0, high = 0;

  // `lists` is added to the list's address: it is where the lists start when they travel with the launch.
  __device__ void load(const SideParams &side, uint64_t lists, uint64_t row) {
    const auto *words = reinterpret_cast<const uint32_t *>(lists + side.list + row * side.index_bytes);
    low = words[0];
    if (side.index_bytes == 8) high = words[1];
  }

  // Counted from 0.
  __device__ uint64_t value(const SideParams &side) const {
    return (uint64_t(side.index_bytes == 8 ? high : int32_t(low) >> 31 & side.sign_bits) << 32 | low) - side.origin;
  }
};

__device__ inline uint64_t read_index(const SideParams &side, uint64_t row, uint64_t lists = 0) {
  LoadedIndex index;
  index.load(side, lists, row);
  return index.value(side);
}

__device__ inline bool is_padding(const SideParams &side, uint64_t index) {
  return side.skips_negative && int64_t(index + side.origin) < 0;
}

// Reports the index if it is out of range.
__device__ inline bool index_in_range(const RowsParams &p, const SideParams &side, uint64_t row, uint64_t lists = 0) {
  if (!side.index_bytes) return true;
  const uint64_t index = read_index(side, row, lists);
  if (index >= side.limit && side.fault && !is_padding(side, index))
    report_fault(p.faults, side.fault, p.first_row + row, index + side.origin, side.limit);
  return index < side.limit;
}

template <class Word> __device__ Word filled(uint32_t fill) {
  if constexpr (sizeof(Word) == 16)
    return {fill, fill, fill, fill};
  else if constexpr (sizeof(Word) == 8)
    return {fill, fill};
  else
    return Word(fill);
}

// One aligned word of a row whose two sides share that alignment. A null source reads as the fill.
template <class Word> struct WordUnit {
  Word word;

  __device__ void load(const RowsParams &p, uint64_t, uint64_t source_row, uint64_t unit) {
    word = p.source.base ? __ldca(reinterpret_cast<const Word *>(source_row) + unit) : filled<Word>(p.fill);
  }

  __device__ void store(uint64_t target_row, uint64_t unit) const {
    __stwb(reinterpret_cast<Word *>(target_row) + unit, word);
  }
};

// Part of a row with no useful alignment. The first SHIFTED_EDGE_UNITS units move the row's first and last bytes, four
// each. The others fill 16 aligned bytes of the target from the two aligned words of the source that hold them. No
// byte outside the row is read.
struct ShiftedUnit {
  uint32_t word[8];
  uint64_t target;
  uint32_t shift, edge_bytes;
  uint64_t tail_offset;

  // The bytes before the first body.
  __device__ static uint32_t head_of(uint64_t target_row, uint64_t source_row) {
    const uint32_t to_aligned = -target_row % 16;
    return to_aligned + (to_aligned < (source_row + to_aligned) % 16 ? 16 : 0);
  }

  __device__ void load(const RowsParams &p, uint64_t target_row, uint64_t source_row, uint64_t unit) {
    const uint32_t head = head_of(target_row, source_row);
    shift = (source_row - target_row) % 16;
    const uint64_t bodies = (p.row_bytes - head + shift) / 16 - 1;
    const uint32_t tail = p.row_bytes - head - 16 * bodies;
#pragma unroll
    for (int k = 0; k < 8; k++) word[k] = 0;
    edge_bytes = 0, target = 0;
    if (unit < SHIFTED_EDGE_UNITS) {
      edge_bytes = (unit < head) | (unit + 16 < head) << 1 | (unit < tail) << 2 | (unit + 16 < tail) << 3 | 16;
      target = target_row + unit, tail_offset = p.row_bytes - tail;
#pragma unroll
      for (int k = 0; k < 4; k++)
        if (edge_bytes >> k & 1)
          word[k] = __ldca(reinterpret_cast<const uint8_t *>(source_row + unit + edge_offset(k)));
    } else if (unit - SHIFTED_EDGE_UNITS < bodies) {
      const uint64_t offset = head + 16 * (unit - SHIFTED_EDGE_UNITS);
      target = target_row + offset;
#pragma unroll
      for (int k = 0; k < 2; k++) {
        const uint4 w = __ldca(reinterpret_cast<const uint4 *>(source_row + offset - shift) + k);
        word[4 * k] = w.x, word[4 * k + 1] = w.y, word[4 * k + 2] = w.z, word[4 * k + 3] = w.w;
      }
    }
  }

  __device__ uint64_t edge_offset(int k) const { return (k & 2 ? tail_offset : 0) + 16 * (k & 1); }

  __device__ void store(uint64_t, uint64_t) const {
    if (edge_bytes) {
#pragma unroll
      for (int k = 0; k < 4; k++)
        if (edge_bytes >> k & 1) __stwb(reinterpret_cast<uint8_t *>(target + edge_offset(k)), uint8_t(word[k]));
    } else if (target) {
      uint32_t w[6];
#pragma unroll
      for (int k = 0; k < 6; k++) w[k] = shift & 8 ? word[k + 2] : word[k];
#pragma unroll
      for (int k = 0; k < 5; k++) w[k] = shift & 4 ? w[k + 1] : w[k];
#pragma unroll
      for (int k = 0; k < 4; k++) w[k] = __funnelshift_r(w[k], w[k + 1], shift % 4 * 8);
      __stwb(reinterpret_cast<uint4 *>(target), make_uint4(w[0], w[1], w[2], w[3]));
    }
  }
};

// Fills the part of a row that lies in one aligned 16-byte word. The words count from a multiple of `alignment`.
struct FillUnit {
  uint64_t row_bytes, alignment;
  uint32_t fill;

  __device__ void load(const RowsParams &p, uint64_t, uint64_t, uint64_t) {
    row_bytes = p.row_bytes, alignment = p.alignment, fill = p.fill;
  }

  __device__ void store(uint64_t target_row, uint64_t unit) const {
    const uint64_t word = (target_row & -alignment) + 16 * unit, end = target_row + row_bytes;
    if (word >= target_row && word + 16 <= end) return __stwb(reinterpret_cast<uint4 *>(word), filled<uint4>(fill));
    if (word + 16 <= target_row || word >= end) return;
    uint64_t at = max(word, target_row);
    const auto set = [&](auto part, bool is_due) {
      if (is_due && at + sizeof part <= min(word + 16, end))
        __stwb(reinterpret_cast<decltype(part) *>(at), filled<decltype(part)>(fill)), at += sizeof part;
    };
    set(uint8_t{}, at & 1), set(uint16_t{}, at & 2), set(uint32_t{}, at & 4);
    set(uint2{}, true), set(uint32_t{}, true), set(uint16_t{}, true), set(uint8_t{}, true);
  }
};

// Which sides have lists. The general form costs so many instructions that it cannot keep up with memory, so the common
// cases have their own, with 32-bit numbering and without `order`, groups or guards.
enum class Lists { None, Source, Target, Both, General };

// A side without a list takes its rows in sequence: the source by row, the target by position in `order`.
template <class Unit, int U, Lists L> __device__ void copy_rows(const RowsParams &p, uint64_t lists) {
  constexpr bool general = L == Lists::General, wide = general || L == Lists::None;
  using Number = std::conditional_t<wide, uint64_t, uint32_t>;
  const bool has_source = general ? p.source.index_bytes : L == Lists::Source || L == Lists::Both;
  const bool has_target = general ? p.target.index_bytes : L == Lists::Target || L == Lists::Both;
  const Number first = Number(blockIdx.x) * U * ROWS_THREADS;

  Number unit[U], position[U], row[U];
  bool live[U];
#pragma unroll
  for (int u = 0; u < U; u++) {
    position[u] = row[u] = divide<Number>(first + u * ROWS_THREADS + threadIdx.x, p.units, p.units_reciprocal, unit[u]);
    live[u] = row[u] < Number(p.rows);
  }
  wait_for_earlier_work();
  if (general && p.order) {
    int32_t listed[U];
#pragma unroll
    for (int u = 0; u < U; u++) listed[u] = live[u] ? __ldca(reinterpret_cast<const int32_t *>(p.order) + row[u]) : -1;
    end_of_loads();
#pragma unroll
    for (int u = 0; u < U; u++) live[u] = listed[u] >= 0, row[u] = listed[u];
  }

  LoadedIndex source_index[U], target_index[U];
#pragma unroll
  for (int u = 0; u < U; u++) {
    if (live[u] && has_source) source_index[u].load(p.source, lists, row[u]);
    if (live[u] && has_target) target_index[u].load(p.target, lists, row[u]);
  }
  if (has_source) end_of_loads();

  constexpr Number NO_ROW = ~Number(0);
  Number bad_row = NO_ROW;
  const auto check = [&](int u, const SideParams &side, const LoadedIndex &index) {
    if (live[u] && index.value(side) >= side.limit) {
      live[u] = false;
      if (!is_padding(side, index.value(side))) bad_row = row[u];
    }
  };
  const auto target = [&](int u) {
    return p.target.base + (has_target ? target_index[u].value(p.target) : position[u]) * p.target.pitch;
  };
  // A scatter reads its data while the target indices are still on their way.
  Unit units[U];
#pragma unroll
  for (int u = 0; u < U; u++) {
    if (has_source) check(u, p.source, source_index[u]);
    uint64_t source = has_source && !(general && p.source.guard_only) ? source_index[u].value(p.source) : row[u];
    if (general && p.source_group) source += row[u] - row[u] % p.source_group;
    if (!wide) __builtin_assume(p.source.base != 0);
    if (live[u]) units[u].load(p, target(u), p.source.base + source * p.source.pitch, unit[u]);
  }
  end_of_loads();
#pragma unroll
  for (int u = 0; u < U; u++) {
    if (has_target) check(u, p.target, target_index[u]);
    if (live[u]) units[u].store(target(u), unit[u]);
  }
  if (bad_row != NO_ROW && index_in_range(p, p.source, bad_row, lists)) index_in_range(p, p.target, bad_row, lists);
}
