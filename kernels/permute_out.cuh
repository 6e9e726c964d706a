// data[j] += buffer[perm[j]] * scal[j] for each record, in record order.
//
// A thread owns one element and keeps U records in flight. It sums the runs that start in its block's chunk.
#pragma once
#include "permute.cuh"

// One bit for each record of a window, set if the record ends a run.
struct RunEnds {
  const uint32_t *words;
  uint32_t count;

  // The position after the first such record from `from` on; count + 1 if there is none.
  __device__ uint32_t after(uint32_t from) const {
    for (uint32_t at = from; at < count; at = (at | 31) + 1)
      if (const uint32_t bits = words[at / 32] >> at % 32) return at + __ffs(bits);
    return count + 1;
  }
};

// Adds records `[0, count)`, at most U of them, to `sum`. `data` is set only where a run ends.
template <int U, class T>
__device__ void add_records(const PermuteParams &p, const Table<T, uint64_t> *tables, const Vectors<T> *vectors,
                            const T *factors, uint32_t count, uint32_t element, T &sum) {
  uint64_t source[U];
  T scale[U], value[U];
  bool live[U], bad = false;
#pragma unroll
  for (int u = 0; u < U; u++) {
    const Table<T, uint64_t> table = tables[u];
    live[u] = u < count && table.perm;
    source[u] = 0, scale[u] = 0;
    if (live[u]) source[u] = __ldca(table.perm + element), scale[u] = __ldca(table.scal + element);
  }
  end_of_loads();
#pragma unroll
  for (int u = 0; u < U; u++) {
    const bool in_range = source[u] < p.length;
    bad |= !in_range;
    value[u] = 0;
    if (live[u] && in_range) value[u] = __ldcs(vectors[u].buffer + uint32_t(source[u]));
  }
  end_of_loads();
  if (p.scaling) {
#pragma unroll
    for (int u = 0; u < U; u++)
      if (live[u]) value[u] *= factors[u];
  }
#pragma unroll
  for (int u = 0; u < U; u++) {
    sum = fma(value[u], scale[u], sum);
    T *target = vectors[u].data;
    if (u < count && target) add_to(target + element, sum), sum = 0;
  }
#pragma unroll 1
  for (uint32_t u = 0; bad && u < min(count, U); u++) report_bad_entry(p, tables[u].perm);
}

template <class T, int U> __device__ void permute_out(const PermuteParams &p) {
  __shared__ Table<T, uint64_t> tables[PERMUTE_WINDOW + U];
  __shared__ Vectors<T> vectors[PERMUTE_WINDOW + U];
  __shared__ T factors[PERMUTE_WINDOW];
  __shared__ uint32_t words[PERMUTE_WINDOW / 32];

  begin_permutation(p);
  const Place<1, false> place(p);
  // The first window starts with the record before the chunk, which tells whether a run is under way.
  const uint32_t lead = place.chunk_start > 0;
  const uint32_t window = min(min(blockDim.x, PERMUTE_WINDOW), lead + p.chunk + p.lookahead);
  T sum = 0;
  bool in_long_run = false;
  for (uint64_t next = place.chunk_start - lead;; next += window) {
    const uint32_t count = min(uint64_t(window), p.count - next);
    bool ends_run = false;
    if (threadIdx.x < count) {
      const uint64_t number = next + threadIdx.x;
      ends_run = starts_run(p, number + 1);
      const auto record = checked_record<T, uint64_t>(p, number);
      tables[threadIdx.x] = record.table;
      vectors[threadIdx.x] = {record.vectors.buffer, ends_run ? record.vectors.data : nullptr};
      if (p.scaling) factors[threadIdx.x] = __ldca(reinterpret_cast<const T *>(p.scaling) + number);
    }
    const uint32_t bits = __ballot_sync(~0u, ends_run);
    if (threadIdx.x % 32 == 0 && threadIdx.x < PERMUTE_WINDOW) words[threadIdx.x / 32] = bits;
    __syncthreads();

    const RunEnds ends{words, count};
    uint32_t begin = 0, end = 0;
    if (next + lead == place.chunk_start) {
      const uint32_t first = lead ? ends.after(0) : 0;
      const uint32_t last = (place.chunk_start + p.chunk >= p.count ? count : lead + p.chunk) - 1;
      if (first <= last && place.team < p.teams && place.owns(0)) {
        const uint32_t stop = ends.after(last), share = (min(stop, count) - first + p.teams - 1) / p.teams;
        begin = place.team ? ends.after(first + place.team * share - 1) : first;
        end = place.team + 1 < p.teams ? min(stop, ends.after(first + (place.team + 1) * share - 1)) : stop;
      }
    } else if (in_long_run) {
      end = ends.after(0);
    }
    in_long_run = begin < count && end > count;
    end = min(end, count);
    for (uint32_t i = begin; i < end; i += U) {
      // An atomic addition that misses L2 holds up those behind it. Short vectors and floats lose by this.
      if (sizeof(T) == 8 && p.teams == 1 && place.lane < min(end - i, U))
        prefetch_slice(vectors[i + place.lane].data, place);
      add_records<U>(p, tables + i, vectors + i, factors + i, end - i, place.slice_start + place.first, sum);
    }
    if (!__syncthreads_or(in_long_run)) return;
  }
}
