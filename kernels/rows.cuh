// Copies rows whose positions follow from a pitch or from an index list: 2D copies, 2D zeroing and block copies.
//
// Rows are cut into units and the units of all rows are numbered in one sequence, so every lane has work at any width.
#pragma once
#include "common.cuh"

// `lists` is added to each list's address: it is where the lists start when they travel with the launch.
__device__ inline uint64_t read_index(const SideParams &side, uint64_t lists, uint64_t row) {
  return side.index_bytes == 4 ? reinterpret_cast<const int32_t *>(lists + side.list)[row]
                               : reinterpret_cast<const int64_t *>(lists + side.list)[row];
}

__device__ inline bool index_in_range(const RowsParams &p, const SideParams &side, uint64_t row, uint64_t index) {
  if (!side.index_bytes || index < side.limit) return true;
  if (side.fault) report_fault(p.mailbox, side.fault, p.first_row + row, index, side.limit);
  return false;
}

// One aligned word of a row whose two sides share that alignment. A null source reads as zeros.
template <class Word> struct WordUnit {
  Word word;
  Word *target;

  __device__ void load(const RowsParams &p, uint64_t target_row, uint64_t source_row, uint64_t unit) {
    target = reinterpret_cast<Word *>(target_row) + unit;
    word = p.source.base ? __ldca(reinterpret_cast<const Word *>(source_row) + unit) : Word{};
  }

  __device__ void store() const { __stwb(target, word); }
};

// Part of a row with no useful alignment. The first SHIFTED_EDGE_UNITS units move the row's first and last bytes, four
// each. The others fill 16 aligned bytes of the target from the two aligned words of the source that hold them. No
// byte outside the row is read.
struct ShiftedUnit {
  uint32_t word[8];
  uint64_t target;
  uint32_t shift, edge_bytes;
  uint64_t tail_offset;

  __device__ void load(const RowsParams &p, uint64_t target_row, uint64_t source_row, uint64_t unit) {
    const uint32_t to_aligned = -target_row % 16;
    shift = (source_row + to_aligned) % 16;
    const uint32_t head = to_aligned + (to_aligned < shift ? 16 : 0);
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
        if (p.source.base && edge_bytes >> k & 1)
          word[k] = __ldca(reinterpret_cast<const uint8_t *>(source_row + unit + edge_offset(k)));
    } else if (unit - SHIFTED_EDGE_UNITS < bodies) {
      const uint64_t offset = head + 16 * (unit - SHIFTED_EDGE_UNITS);
      target = target_row + offset;
#pragma unroll
      for (int k = 0; k < 2 && p.source.base; k++) {
        const uint4 w = __ldca(reinterpret_cast<const uint4 *>(source_row + offset - shift) + k);
        word[4 * k] = w.x, word[4 * k + 1] = w.y, word[4 * k + 2] = w.z, word[4 * k + 3] = w.w;
      }
    }
  }

  __device__ uint64_t edge_offset(int k) const { return (k & 2 ? tail_offset : 0) + 16 * (k & 1); }

  __device__ void store() const {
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

// A side without a list takes its rows in sequence: the source by row, the target by position in `order`.
template <class Unit, int U, bool Indexed> __device__ void copy_rows(const RowsParams &p, uint64_t lists) {
  wait_for_earlier_work();
  uint64_t unit[U], target[U], source[U];
  bool live[U];
#pragma unroll
  for (int u = 0; u < U; u++) {
    const uint64_t number = (uint64_t(blockIdx.x) * U + u) * ROWS_THREADS + threadIdx.x;
    uint64_t row = __umul64hi(number, p.units_reciprocal);
    unit[u] = number - row * p.units;
    if (unit[u] >= p.units) unit[u] -= p.units, row++;
    live[u] = row < p.rows;
    target[u] = source[u] = row;
  }
  if (Indexed) {
    if (p.order) {
      int32_t row[U];
#pragma unroll
      for (int u = 0; u < U; u++)
        row[u] = live[u] ? __ldca(reinterpret_cast<const int32_t *>(p.order) + target[u]) : -1;
      end_of_loads();
#pragma unroll
      for (int u = 0; u < U; u++) live[u] = row[u] >= 0, source[u] = row[u];
    }
    uint64_t source_index[U] = {};
#pragma unroll
    for (int u = 0; u < U; u++) {
      if (live[u] && p.target.index_bytes) target[u] = read_index(p.target, lists, source[u]);
      if (live[u] && p.source.index_bytes) source_index[u] = read_index(p.source, lists, source[u]);
    }
    end_of_loads();
#pragma unroll
    for (int u = 0; u < U; u++) {
      const uint64_t row = source[u];
      live[u] =
          live[u] && index_in_range(p, p.source, row, source_index[u]) && index_in_range(p, p.target, row, target[u]);
      if (p.source.index_bytes && !p.source.guard_only) source[u] = source_index[u];
      if (p.source_group) source[u] += row - row % p.source_group;
    }
  }
  Unit units[U];
#pragma unroll
  for (int u = 0; u < U; u++)
    if (live[u])
      units[u].load(p, p.target.base + target[u] * p.target.pitch, p.source.base + source[u] * p.source.pitch, unit[u]);
  end_of_loads();
#pragma unroll
  for (int u = 0; u < U; u++)
    if (live[u]) units[u].store();
}
