// Copies rows of a few bytes between dense host memory and the device.
//
// The link is only fast with wide accesses, so a thread moves 16 aligned bytes of the host's side, in however many rows
// those lie. They change threads in shared memory, and the work on the device's side hides behind the transfer.
#pragma once
#include "common.cuh"

template <class Word, bool is_upload> __device__ void copy_rows_across_link(const RowsParams &p) {
  constexpr int N = 16 / sizeof(Word);
  __shared__ uint4 packs[ROWS_THREADS];
  Word *const words = reinterpret_cast<Word *>(packs);
  const SideParams &host = is_upload ? p.source : p.target, &device = is_upload ? p.target : p.source;
  // The numbers before the first row wrap, which puts them past the last.
  const uint64_t first = uint64_t(blockIdx.x) * ROWS_THREADS * N - host.base % 16 / sizeof(Word),
                 count = p.rows * p.units;

  const auto move = [](auto *far, auto &near, bool loads) { loads ? void(near = __ldca(far)) : __stwb(far, near); };
  const auto on_host = [&] {
    const uint64_t own = first + threadIdx.x * N;
    auto *const start = reinterpret_cast<Word *>(host.base + own * sizeof(Word));
    if (own < count && own + N <= count) return move(reinterpret_cast<uint4 *>(start), packs[threadIdx.x], is_upload);
#pragma unroll 1
    for (int k = 0; k < N; k++)
      if (own + k < count) move(start + k, words[threadIdx.x * N + k], is_upload);
  };
  const auto on_device = [&] {
#pragma unroll
    for (uint32_t k = 0; k < N; k++) {
      const uint32_t slot = k * ROWS_THREADS + threadIdx.x;
      uint64_t unit;
      const uint64_t row = divide(first + slot, p.units, p.units_reciprocal, unit);
      if (first + slot < count)
        move(reinterpret_cast<Word *>(device.base + row * device.pitch) + unit, words[slot], !is_upload);
    }
  };
  wait_for_earlier_work();
  is_upload ? on_host() : on_device();
  __syncthreads();
  is_upload ? on_device() : on_host();
}
