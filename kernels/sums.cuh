// Adds rows to their targets with atomic additions.
//
// A tile is 32 rows, and up to 32 units of each. A warp first sums those of its rows that share a target, so no address
// takes more than one addition for 32 rows, however few targets there are.
#pragma once
#include "rows.cuh"
#include "sum_terms.cuh"

// For `N` small elements that lie in one aligned word.
template <class T, int N, class W> __device__ void add_by_exchange(u64 address, const W *values) {
  using Bits = std::conditional_t<sizeof(T) == 1, u8, std::conditional_t<sizeof(T) == 2, u16, u32>>;
  auto *word = reinterpret_cast<u32 *>(address & ~u64(3));
  for (u32 seen = *static_cast<volatile u32 *>(word), expected = ~seen; seen != expected;) {
    u32 sums = expected = seen;
#pragma unroll
    for (int k = 0; k < N; k++) {
      const u32 shift = 8 * (address % 4 + k * sizeof(T));
      const Bits old = Bits(seen >> shift);
      sums ^= u32(old ^ from_bits<Bits>(T(plus(W(from_bits<T>(old)), values[k])))) << shift;
    }
    seen = atomicCAS(word, expected, sums);
  }
}

// An addition without a reply. In these kernels atomicAdd gets one, though nothing reads it.
#define REDUCE(T, type, constraint)                                                                                    \
  __device__ inline void reduce(u64 address, T value) {                                                                \
    asm volatile("red.global.add." type " [%0], %1;" ::"l"(address), constraint(value) : "memory");                    \
  }
REDUCE(u32, "u32", "r")
REDUCE(u64, "u64", "l")
REDUCE(f32, "f32", "f")
REDUCE(f64, "f64", "d")
#undef REDUCE

template <class T, int L> __device__ void add_atomically(u64 address, const Lanes<Wide<T>, L> &sum) {
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
  constexpr bool has_packs = true;
#else
  constexpr bool has_packs = false;
#endif
  if constexpr (has_packs && L > 1 && !is_word<T>) {
    const auto bits = from_bits<uint4>(lanes_as<T>(sum));
#define ADD_PACK(type)                                                                                                 \
  asm volatile("red.global.add" type " [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(bits.x), "r"(bits.y), "r"(bits.z), \
               "r"(bits.w)                                                                                             \
               : "memory")
    if constexpr (std::is_same_v<T, f16>)
      ADD_PACK(".noftz.v4.f16x2");
    else if constexpr (std::is_same_v<T, bf16>)
      ADD_PACK(".noftz.v4.bf16x2");
    else
      ADD_PACK(".v4.f32");
#undef ADD_PACK
  } else if constexpr (sizeof(T) >= 4 && !is_word<T>) {
#pragma unroll
    for (int k = 0; k < L; k++) reduce(address + k * sizeof(T), sum.at[k]);
  } else if constexpr (has_packs && is_half<T>) {
    atomicAdd(static_cast<T *>(__cvta_global_to_generic(address)), T(sum.at[0]));
  } else {
    constexpr int N = L == 1 ? 1 : 4 / sizeof(T);
#pragma unroll
    for (int k = 0; k < L; k += N) add_by_exchange<T, N>(address + k * sizeof(T), sum.at + k);
  }
}

// A warp's rows: their addresses, and for the first row of each target the bits of all that have it.
struct WarpRows {
  u64 target[32], source[32];
  u32 peers[32];

  __device__ void find(const RowsParams &p, u64 row, u32 lane, bool reports) {
    u64 to = row, from = row;
    bool is_live = row < p.rows;
    if (is_live && p.target.index_bytes) to = read_index(p.target, row);
    if (is_live && p.source.index_bytes) from = read_index(p.source, row);
    if (is_live &&
        ((p.source.index_bytes && from >= p.source.limit) || (p.target.index_bytes && to >= p.target.limit))) {
      if (reports && index_in_range(p, p.source, row)) index_in_range(p, p.target, row);
      is_live = false;
    }
    const u32 same = __match_any_sync(~0u, is_live ? to : UINT64_MAX);
    peers[lane] = is_live && __ffs(same) - 1 == lane ? same : 0;
    target[lane] = p.target.base + to * p.target.pitch;
    source[lane] = p.source.base + (p.source.guard_only ? row : from) * p.source.pitch;
    __syncwarp();
  }
};

template <class T, int L> __device__ void add_rows(const AtomicSumParams &params) {
  using Unit = Lanes<T, L>;
  const RowsParams &p = params.sum;
  __shared__ WarpRows of_warps[SUM_THREADS / 32];
  WarpRows &rows = of_warps[threadIdx.x / 32];
  const u64 warp = (u64(blockIdx.x) * SUM_THREADS + threadIdx.x) / 32, slices = (p.units + 31) / 32;
  const u64 tile = warp >> params.warp_bits;
  const u64 group = slices == 1 ? tile : tile / slices, first_unit = (tile - group * slices) * 32;
  const u32 lane = threadIdx.x % 32, width = p.units - first_unit < 32 ? p.units - first_unit : 32;
  const u32 first_round = u32(warp - (tile << params.warp_bits));
  wait_for_earlier_work();
  rows.find(p, group * 32 + lane, lane, first_unit == 0 && first_round == 0);

  // The units of all 32 rows are numbered in one sequence, so every lane has work at any width.
  const u32 reciprocal = 65536 / width + 1;
#pragma unroll 1
  for (u32 round = first_round; round < width; round += TERMS_AT_ONCE << params.warp_bits) {
    const auto place = [&](u32 n, u32 &row, u64 &offset) {
      const u32 own_round = round + (n << params.warp_bits), number = own_round * 32 + lane;
      row = number * reciprocal >> 16, offset = (first_unit + (number - row * width)) * sizeof(Unit);
      return own_round < width && rows.peers[row];
    };
    Unit firsts[TERMS_AT_ONCE] = {};
    u32 row;
    u64 offset;
#pragma unroll
    for (u32 n = 0; n < TERMS_AT_ONCE; n++)
      if (place(n, row, offset)) firsts[n] = load_lanes_once<Unit>(rows.source[row] + offset);
    end_of_loads();
#pragma unroll
    for (u32 n = 0; n < TERMS_AT_ONCE; n++) {
      if (!place(n, row, offset)) continue;
      auto sum = lanes_as<Wide<T>>(firsts[n]);
      u32 others = rows.peers[row] & (rows.peers[row] - 1);
      add_terms<T>(sum, __popc(others), [&] {
        const u32 other = __ffs(others) - 1;
        others &= others - 1;
        return rows.source[other] + offset;
      });
      add_atomically<T>(rows.target[row] + offset, sum);
    }
  }
}
