// buffer[j] = data[perm[j]] * scal[j] for each record, U records at a time.
#pragma once
#include "table_groups.cuh"

template <class T, class Index, int E, int U, bool Wide> __device__ void permute_in(const PermuteParams &p) {
  __shared__ Table<T, Index> tables[PERMUTE_WINDOW];
  __shared__ Vectors<T> vectors[PERMUTE_WINDOW];
  __shared__ alignas(16) uint32_t keys[PERMUTE_WINDOW];

  begin_permutation(p);
  const Place<E, Wide> place(p);
  const uint32_t count = min(uint64_t(p.chunk), p.count - place.chunk_start);
  const bool has_record = threadIdx.x < count;
  Record<T, Index> record{};
  if (has_record) record = checked_record<T, Index>(p, place.chunk_start + threadIdx.x);

  // Short vectors' tables all fit in L1, so only wide teams gain from grouping.
  uint32_t rank = threadIdx.x;
  if (Wide) {
    const auto source = reinterpret_cast<uint64_t>(record.vectors.data);
    if (__shfl_up_sync(~0u, source, 1) != source || threadIdx.x % 32 == 0) prefetch_slice(record.vectors.data, place);
    const uint32_t key = has_record ? sort_key(p, record.table) : ~0u;
    if (threadIdx.x < PERMUTE_WINDOW) keys[threadIdx.x] = key;
    __syncthreads();
    if (has_record) rank = rank_of(key, keys, count);
  }
  if (has_record) tables[rank] = record.table, vectors[rank] = record.vectors;
  uint32_t *const group_ends = keys;
  if (Wide)
    find_group_ends(tables, count, group_ends);
  else
    __syncthreads();

  const uint32_t share = (count + p.teams - 1) / p.teams;
  const uint32_t end = min(count, (place.team + 1) * share);
  for (uint32_t i = place.team * share, stop; i < end; i = stop) {
    stop = Wide ? min(end, group_ends[i]) : i + 1;
    Entries<T, E> entries;
    if (!entries.load(p, tables[i], place)) continue;
    in_steps<U>(i, stop, [&](uint32_t at, auto n) {
      T value[n.value][E];
      T *target[n.value];
#pragma unroll
      for (int u = 0; u < n.value; u++) {
        const Vectors<T> v = vectors[at + u];
        target[u] = opaque(v.buffer + (place.slice_start + place.first));
#pragma unroll
        for (int e = 0; e < E; e++) value[u][e] = __ldca(v.data + entries.source[e]);
      }
      end_of_loads();
#pragma unroll
      for (int u = 0; u < n.value; u++) {
#pragma unroll
        for (int e = 0; e < E; e++)
          if (place.owns(e)) __stcs(target[u] + e * place.stride, value[u][e] * entries.scale[e]);
      }
    });
  }
}
