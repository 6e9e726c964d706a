// Keeps a table in registers across the records that share it.
//
// A table costs twice the bytes of the vector it permutes, and a multiprocessor cannot draw that from L2 at the speed
// of memory. So a block sorts its window of records by table and works through one group at a time.
#pragma once
#include "permute.cuh"

// Orders by table, then by position in the window. Tables that share a key are only grouped less well.
template <class T, class Index> __device__ uint32_t sort_key(const PermuteParams &p, const Table<T, Index> &table) {
  return uint32_t((reinterpret_cast<uint64_t>(table.scal) - p.tables) / 64) * PERMUTE_WINDOW + threadIdx.x;
}

// `keys` is padded to a multiple of four with the largest key.
__device__ inline uint32_t rank_of(uint32_t key, const uint32_t *keys, uint32_t count) {
  uint32_t rank = 0;
  for (uint32_t i = 0; i < count; i += 4) {
    const uint4 k = *reinterpret_cast<const uint4 *>(keys + i);
    rank += (k.x < key) + (k.y < key) + (k.z < key) + (k.w < key);
  }
  return rank;
}

// For each record, the position after its group. Groups also end at multiples of 32.
template <class T, class Index>
__device__ void find_group_ends(const Table<T, Index> *tables, uint32_t count, uint32_t *ends) {
  __syncthreads();
  const uint32_t i = threadIdx.x, lane = i % 32;
  if (i < PERMUTE_WINDOW) {
    const bool last =
        lane == 31 || i + 1 >= count || tables[i].scal != tables[i + 1].scal || tables[i].perm != tables[i + 1].perm;
    ends[i] = i + __ffs(__ballot_sync(~0u, last) >> lane);
  }
  __syncthreads();
}

// A thread's entries of one table. Those past the vector's end point at element 0, so that loads need no predicate.
template <class T, int E> struct Entries {
  uint32_t source[E];
  T scale[E];

  // False if this thread must skip the table's records.
  template <class Index, bool Wide>
  __device__ bool load(const PermuteParams &p, const Table<T, Index> &table, const Place<E, Wide> &place) {
    if (!table.scal) return false;
    const Index *perm = opaque(table.perm + (place.slice_start + place.first));
    const T *scal = opaque(table.scal + (place.slice_start + place.first));
    Index raw[E];
#pragma unroll
    for (int e = 0; e < E; e++) {
      raw[e] = 0, scale[e] = 0;
      if (place.owns(e)) raw[e] = __ldg(perm + e * place.stride), scale[e] = __ldg(scal + e * place.stride);
    }
    bool good = true;
#pragma unroll
    for (int e = 0; e < E; e++) good &= raw[e] < p.length, source[e] = uint32_t(raw[e]);
    if (!good) report_bad_entry(p, table.perm);
    return good;
  }
};

template <int N> struct Count {
  static constexpr int value = N;
};

// Calls `step(i, Count<n>)` to cover `[i, end)`, with n = U where it can.
template <int U, class Step> __device__ void in_steps(uint32_t i, uint32_t end, Step step) {
#pragma unroll 1
  for (; i + U <= end; i += U) step(i, Count<U>{});
  if constexpr (U > 1) in_steps<U / 2>(i, end, step);
}
