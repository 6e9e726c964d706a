// data[j] += buffer[perm[j]] * scal[j] for a plan, whose records are checked, whose runs are listed, and whose few
// tables stay in L1.
//
// Each run has a team of threads, with E elements each and U records in flight. Teams lie end to end across the blocks
// and share nothing, so no thread waits for another.
#pragma once
#include "permute.cuh"

template <class T> __device__ T *array_at(uint64_t base, uint64_t offset) {
  return opaque(reinterpret_cast<T *>(base + offset));
}

template <class T, int E, int U> __device__ void permute_out_planned(const PlannedParams &p) {
  uint64_t lane;
  const uint64_t team = divide(uint64_t(blockIdx.x) * blockDim.x + threadIdx.x, p.team_width, p.width_reciprocal, lane);
  wait_for_earlier_work();
  if (team >= p.run_count || lane >= p.length) return;
  const auto *records = reinterpret_cast<const uint64_t *>(p.records);
  const ulonglong2 run = __ldca(reinterpret_cast<const ulonglong2 *>(p.runs) + team);
  // Elements past the vector's end repeat its last, so that loads need no predicate.
  uint32_t element[E];
#pragma unroll
  for (int e = 0; e < E; e++) element[e] = min(uint32_t(lane) + e * p.team_width, p.length - 1);

  T sum[E] = {};
#pragma unroll 1
  for (uint64_t first = run.x; first < run.y; first += U) {
    const uint32_t count = min(uint64_t(run.y - first), uint64_t(U));
    const auto each = [&](auto body) {
#pragma unroll
      for (int u = 0; u < U; u++) {
#pragma unroll
        for (int e = 0; e < E; e++)
          if (u == 0 || u < count) body(u, e);
      }
    };
    uint32_t scal[U], source[U][E];
    uint64_t buffer[U];
    T value[U][E] = {};
    // Past the run's end its last record stands in, which spares these loads a predicate too.
#pragma unroll
    for (int u = 0; u < U; u++) {
      const uint64_t *record = records + 4 * first + 4 * min(u, count - 1);
      const ulonglong2 tables = __ldca(reinterpret_cast<const ulonglong2 *>(record));
      scal[u] = tables.y / TABLE_ALIGNMENT, buffer[u] = __ldca(record + 2);
#pragma unroll
      for (int e = 0; e < E; e++) source[u][e] = __ldca(array_at<uint16_t>(p.tables, tables.x) + element[e]);
    }
    each([&](int u, int e) {
      const T *from = array_at<T>(p.buffer, buffer[u]) + source[u][e];
      value[u][e] = E == 4 ? __ldca(from) : __ldcs(from);
    });
    end_of_loads();
    if (p.scaling)
      each([&](int u, int e) { value[u][e] *= __ldca(reinterpret_cast<const T *>(p.scaling) + first + u); });
    each([&](int u, int e) {
      sum[e] =
          fma(value[u][e], __ldca(array_at<T>(p.tables, uint64_t(scal[u]) * TABLE_ALIGNMENT) + element[e]), sum[e]);
    });
  }
  T *const data = reinterpret_cast<T *>(p.data) + __ldca(records + 4 * run.x + 3);
#pragma unroll
  for (int e = 0; e < E; e++)
    if (lane + e * p.team_width < p.length) add_to(data + element[e], sum[e]);
}
