// The kernels for sums of blocks, and for sorting a plan's rows.
#include "../groups.cuh"
#include "../sums.cuh"
#include "../sums_planned.cuh"
#include "entry_point.cuh"

#define SUM(T)                                                                                                         \
  KERNEL(sum_atomic_##T, SUM_THREADS, LOADING_BLOCKS, AtomicSumParams, add_rows<T, 1>(p))                              \
  KERNEL(sum_planned_##T, SUM_THREADS, LOADING_BLOCKS, SumParams, add_planned<T, 1>(p))                                \
  KERNEL(sum_planned_##T##_packs, SUM_THREADS, 4, SumParams, add_planned<Packed<T>, pack_lanes<T>>(p))
#define SUM_WITH_ATOMIC_PACKS(T)                                                                                       \
  SUM(T) KERNEL(sum_atomic_##T##_packs, SUM_THREADS, 3, AtomicSumParams, add_rows<Packed<T>, pack_lanes<T>>(p))

SUM_WITH_ATOMIC_PACKS(u8)
SUM_WITH_ATOMIC_PACKS(u16)
SUM_WITH_ATOMIC_PACKS(f16)
SUM_WITH_ATOMIC_PACKS(bf16)
SUM_WITH_ATOMIC_PACKS(f32)
SUM(u32)
SUM(u64)
SUM(f64)

KERNEL(groups_pairs, SUM_THREADS, 4, GroupParams, make_pairs(p))
KERNEL(groups_count, SUM_THREADS, 4, GroupParams, count_digits(p))
KERNEL(groups_scan, SUM_THREADS, 4, GroupParams, scan_counts(p))
KERNEL(groups_place, SUM_THREADS, 4, GroupParams, place_pairs(p))
KERNEL(groups_summarize, SUM_THREADS, 4, GroupParams, summarize_groups(p))
