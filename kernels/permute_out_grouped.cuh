// data[j] += buffer[perm[j]] * scal[j] for large batches of long vectors.
//
// A block, which is one wide team, sums up to `sum_slots` runs at once in shared memory, so that it can take their
// records table by table. It owns the runs that start in its chunk.
#pragma once
#include "table_groups.cuh"

// Moves both ends of the block's chunk forward to the start of a run.
__device__ inline void align_to_runs(const PermuteParams &p, uint64_t &begin, uint64_t &end) {
  __shared__ unsigned long long found[2];
  if (threadIdx.x < 2) found[threadIdx.x] = ~0ull;
  const bool begins = begin + threadIdx.x < end && starts_run(p, begin + threadIdx.x);
  const uint32_t step = min(blockDim.x, PERMUTE_WINDOW / 2);
  bool ends = threadIdx.x < step && starts_run(p, end + threadIdx.x);
  if (!__syncthreads_or(begins)) {
    end = begin;
    return;
  }
  const auto first_in_warp = [](bool flag) { return __ffs(__ballot_sync(~0u, flag)) == threadIdx.x % 32 + 1; };
  if (first_in_warp(begins)) atomicMin(&found[0], begin + threadIdx.x);
  for (;;) {
    if (first_in_warp(ends)) atomicMin(&found[1], end + threadIdx.x);
    if (__syncthreads_or(ends)) break;
    end += step;
    ends = threadIdx.x < step && starts_run(p, end + threadIdx.x);
  }
  begin = found[0];
  end = found[1];
}

// How many of the window's threads before this one have `flag` set.
__device__ inline uint32_t count_before(bool flag) {
  __shared__ uint32_t per_warp[32];
  const uint32_t flags = __ballot_sync(~0u, flag);
  if (threadIdx.x % 32 == 0) per_warp[threadIdx.x / 32] = __popc(flags);
  __syncthreads();
  uint32_t count = __popc(flags & ((1u << threadIdx.x % 32) - 1));
  for (uint32_t warp = 0; warp < min(threadIdx.x, PERMUTE_WINDOW) / 32; warp++) count += per_warp[warp];
  return count;
}

template <class T> struct alignas(16) Term {
  const T *buffer;
  uint32_t sum_offset;
};

template <class T, int E, int U> __device__ void permute_out_grouped(const PermuteParams &p) {
  extern __shared__ double sum_storage[];
  __shared__ Table<T, uint64_t> tables[PERMUTE_WINDOW];
  __shared__ Term<T> terms[PERMUTE_WINDOW];
  __shared__ T factors[PERMUTE_WINDOW];
  __shared__ T *targets[PERMUTE_WINDOW];
  __shared__ alignas(16) uint32_t keys[PERMUTE_WINDOW];

  begin_permutation(p);
  const Place<E, true> place(p);
  uint64_t next = place.chunk_start, end = min(next + p.chunk, p.count);
  align_to_runs(p, next, end);

  // A thread only ever touches its own elements of a slot. The slots form a ring, so that a run longer than a window
  // keeps its slot.
  T *const sums = reinterpret_cast<T *>(sum_storage) + place.first;
  uint32_t first_slot = 0;
  const auto slot_offset = [&](uint32_t run) {
    return (first_slot + run - (first_slot + run >= p.sum_slots ? p.sum_slots : 0)) * p.team_width * E;
  };
  for (uint32_t run = 0; run < p.sum_slots; run++) {
#pragma unroll
    for (int e = 0; e < E; e++) sums[slot_offset(run) + e * place.stride] = 0;
  }

  while (next < end) {
    const uint64_t number = next + threadIdx.x;
    const bool in_window = threadIdx.x < PERMUTE_WINDOW && number < end;
    Record<T, uint64_t> record{};
    if (in_window) record = checked_record<T, uint64_t>(p, number);
    const bool ends_run = in_window && starts_run(p, number + 1);
    const uint32_t run = count_before(ends_run);
    const bool taken = in_window && run < p.sum_slots;
    const uint32_t key = taken ? sort_key(p, record.table) : ~0u;
    if (threadIdx.x < PERMUTE_WINDOW) keys[threadIdx.x] = key;
    if (taken && ends_run) targets[run] = record.vectors.data;
    const uint32_t count = __syncthreads_count(taken);
    const uint32_t finished_runs = __syncthreads_count(taken && ends_run);

    const bool sort_reorders_a_sum =
        __syncthreads_or(threadIdx.x + 1 < count && !ends_run && keys[threadIdx.x + 1] < key);
    if (taken) {
      const uint32_t rank = sort_reorders_a_sum ? threadIdx.x : rank_of(key, keys, count);
      tables[rank] = record.table;
      terms[rank] = {record.vectors.buffer, slot_offset(run)};
      if (p.scaling) factors[rank] = __ldca(reinterpret_cast<const T *>(p.scaling) + number);
      if (rank < p.lookahead) prefetch_slice(record.vectors.buffer, place);
    }
    uint32_t *const group_ends = keys;
    find_group_ends(tables, count, group_ends);

    for (uint32_t i = 0, stop; i < count; i = stop) {
      stop = group_ends[i];
      const uint32_t ahead = i + p.lookahead + threadIdx.x;
      if (p.lookahead && i + threadIdx.x < stop && ahead < count) prefetch_slice(terms[ahead].buffer, place);
      Entries<T, E> entries;
      if (!entries.load(p, tables[i], place)) continue;
      in_steps<U>(i, stop, [&](uint32_t at, auto n) {
        T value[n.value][E];
        T *sum[n.value];
#pragma unroll
        for (int u = 0; u < n.value; u++) {
          const Term<T> term = terms[at + u];
          sum[u] = sums + term.sum_offset;
#pragma unroll
          for (int e = 0; e < E; e++) value[u][e] = __ldca(term.buffer + entries.source[e]);
        }
        end_of_loads();
#pragma unroll
        for (int u = 0; u < n.value; u++) {
#pragma unroll
          for (int e = 0; e < E; e++) {
            if (p.scaling) value[u][e] *= factors[at + u];
            sum[u][e * place.stride] = fma(value[u][e], entries.scale[e], sum[u][e * place.stride]);
          }
        }
      });
    }

    for (uint32_t r = 0; r < finished_runs; r++) {
#pragma unroll
      for (int e = 0; e < E; e++) {
        T &sum = sums[slot_offset(r) + e * place.stride];
        if (targets[r] && place.owns(e)) add_to(targets[r] + place.slice_start + place.first + e * place.stride, sum);
        sum = 0;
      }
    }
    first_slot = (first_slot + finished_runs) % p.sum_slots;
    next += count;
  }
}
