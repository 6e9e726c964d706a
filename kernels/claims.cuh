// Finds the last row that names each target, so that a copy with repeated targets has one result.
//
// `table` starts as all -1 and ends with the winning row numbers. It is indexed by target or, when targets are sparse,
// is a hash table whose keys are read back through the list.
#pragma once
#include "rows.cuh"

__device__ inline uint64_t first_slot(const ClaimParams &p, uint64_t target) {
  return target * 0x9E3779B97F4A7C15ull >> (64 - p.hash_bits);
}

__device__ inline uint64_t next_slot(const ClaimParams &p, uint64_t slot) {
  return (slot + 1) & ((1ull << p.hash_bits) - 1);
}

// False if this thread has no row, or its row is to be skipped.
__device__ inline bool own_row(const RowsParams &p, int32_t &row, uint64_t &target) {
  wait_for_earlier_work();
  row = blockIdx.x * ROWS_THREADS + threadIdx.x;
  if (row >= p.rows) return false;
  target = read_index(p.target, row);
  return index_in_range(p, p.source, row) && index_in_range(p, p.target, row);
}

__device__ inline void claim_targets(const ClaimParams &p) {
  int32_t row;
  uint64_t target;
  if (!own_row(p.copy, row, target)) return;
  auto *table = reinterpret_cast<int32_t *>(p.table);
  uint64_t slot = target;
  if (p.hash_bits) {
    for (slot = first_slot(p, target);; slot = next_slot(p, slot)) {
      const int32_t holder = atomicCAS(table + slot, -1, row);
      if (holder < 0) return;
      if (read_index(p.copy.target, holder) == target) break;
    }
  }
  atomicMax(table + slot, row);
}

// Turns the hash table into `winners`: each row's own number if it won, and -1 if not.
__device__ inline void list_winners(const ClaimParams &p) {
  int32_t row, winner = -1;
  uint64_t target;
  if (own_row(p.copy, row, target)) {
    const auto *table = reinterpret_cast<const int32_t *>(p.table);
    uint64_t slot = first_slot(p, target);
    while (table[slot] != row && read_index(p.copy.target, table[slot]) != target) slot = next_slot(p, slot);
    winner = table[slot];
  }
  if (row < p.copy.rows) reinterpret_cast<int32_t *>(p.winners)[row] = winner == row ? row : -1;
}
