// What the permutation kernels share: checking records, and each thread's place in the work.
//
// A block takes a chunk of records and one slice of their vectors. It has one or more teams of threads; a team covers
// the slice, E elements a thread.
#pragma once
#include "common.cuh"

// Both pointers are null for a record that is skipped.
template <class T, class Index> struct alignas(16) Table {
  const Index *perm;
  const T *scal;
};

template <class T> struct alignas(16) Vectors {
  T *buffer;
  T *data;
};

template <class T, class Index> struct Record {
  Table<T, Index> table;
  Vectors<T> vectors;
};

__device__ inline const uint64_t *record_fields(const PermuteParams &p, uint64_t number) {
  return reinterpret_cast<const uint64_t *>(p.records) + 4 * number;
}

// A prefetch changes nothing that earlier work can see, so it may run ahead of the wait.
__device__ inline void begin_permutation(const PermuteParams &p) {
  const uint64_t number = uint64_t(blockIdx.x / p.slices) * p.chunk + threadIdx.x;
  if (threadIdx.x < p.chunk + 32 && number < p.count)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(record_fields(p, number)));
  wait_for_earlier_work();
}

template <class T, class Index> __device__ Record<T, Index> checked_record(const PermuteParams &p, uint64_t number) {
  const uint64_t alignment[4] = {sizeof(Index), sizeof(T), sizeof(T), 1};
  uint64_t field[4];
  bool good[4];
#pragma unroll
  for (int k = 0; k < 4; k++) field[k] = __ldca(record_fields(p, number) + k);
#pragma unroll
  for (int k = 0; k < 4; k++) {
    good[k] = field[k] < p.field_limits[k] && field[k] % alignment[k] == 0;
    if (!good[k]) report_fault(p.faults, FAULT_RECORD_FIELD + k, number, field[k], p.field_limits[k]);
  }
  Record<T, Index> record{};
  if (good[3]) record.vectors.data = reinterpret_cast<T *>(p.data) + field[3];
  if (good[0] && good[1] && good[2] && good[3]) {
    record.table = {reinterpret_cast<const Index *>(p.tables + field[0]),
                    reinterpret_cast<const T *>(p.tables + field[1])};
    record.vectors.buffer = reinterpret_cast<T *>(p.buffer + field[2]);
  }
  return record;
}

template <class Index> __device__ void report_bad_entry(const PermuteParams &p, const Index *perm) {
#pragma unroll 1
  for (uint32_t j = 0; perm && j < p.length; j++)
    if (perm[j] >= p.length) return report_fault(p.faults, FAULT_TABLE_ENTRY, j, perm[j], p.length);
}

// In a Wide team each warp covers 32 * E consecutive elements, which makes a thread's stride a constant.
template <int E, bool Wide> struct Place {
  uint64_t chunk_start;
  uint32_t team, lane, slice_start, slice_length, first, stride;

  __device__ explicit Place(const PermuteParams &p) {
    chunk_start = uint64_t(blockIdx.x / p.slices) * p.chunk;
    team = threadIdx.x / p.team_width;
    lane = threadIdx.x % p.team_width;
    slice_start = blockIdx.x % p.slices * p.team_width * E;
    slice_length = min(p.length - slice_start, p.team_width * E);
    first = Wide ? lane / 32 * 32 * E + lane % 32 : lane;
    stride = Wide ? 32 : p.team_width;
  }

  __device__ bool owns(int e) const { return int(slice_length - first) > int(e * stride); }
};

// Starts the whole 16-byte units of this block's slice of `vector` on their way to L2, where the hardware can.
template <class T, class Place>
__device__ void prefetch_slice([[maybe_unused]] const T *vector, [[maybe_unused]] const Place &place) {
#if __CUDA_ARCH__ >= 900
  const uint64_t begin = (reinterpret_cast<uint64_t>(vector + place.slice_start) + 15) & ~15ull;
  const uint64_t end = reinterpret_cast<uint64_t>(vector + place.slice_start + place.slice_length) & ~15ull;
  if (vector && end > begin)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(begin), "r"(uint32_t(end - begin)));
#endif
}

// A run is a stretch of adjacent records with one target.
__device__ inline bool starts_run(const PermuteParams &p, uint64_t number) {
  return number == 0 || number >= p.count ||
         __ldca(record_fields(p, number) + 3) != __ldca(record_fields(p, number - 1) + 3);
}

// A run is summed in record order and added to its target once, atomically. So records in any order give the right
// result, and a target that has a single run gets the same bits whatever the kernel and its shape.
__device__ inline void add_to(double *target, double sum) {
  asm volatile("red.global.add.f64 [%0], %1;" ::"l"(target), "d"(sum));
}

// The hardware's float atomic flushes subnormals to zero, which only shows when the sum is tiny.
__device__ inline void add_to(float *target, float sum) {
  if (!(fabsf(sum) < 0x1p-100f)) {
    asm volatile("red.global.add.f32 [%0], %1;" ::"l"(target), "f"(sum));
  } else {
    auto *bits = reinterpret_cast<uint32_t *>(target);
    for (uint32_t seen = *bits, old = ~seen; old != seen;) {
      old = seen;
      // A sum of zero changes only a negative zero, and is common.
      if (sum != 0 || old == 1u << 31) seen = atomicCAS(bits, old, __float_as_uint(__uint_as_float(old) + sum));
    }
  }
}
