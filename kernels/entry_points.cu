// The kernels by the names that the library looks up.
#include "claims.cuh"
#include "permute_in.cuh"
#include "permute_out.cuh"
#include "permute_out_grouped.cuh"
#include "rows.cuh"

#define KERNEL(name, threads, blocks, Params, ...)                                                                     \
  extern "C" __global__ void __launch_bounds__(threads, blocks) name(const __grid_constant__ Params p) { __VA_ARGS__; }

#define ROWS(name, Unit, U)                                                                                            \
  KERNEL(rows_strided_##name, ROWS_THREADS, 4, RowsParams, copy_rows<Unit, U, Lists::None>(p, 0))                      \
  KERNEL(rows_gather_##name, ROWS_THREADS, 5, RowsParams, copy_rows<Unit, U, Lists::Source>(p, 0))                     \
  KERNEL(rows_scatter_##name, ROWS_THREADS, 5, RowsParams, copy_rows<Unit, U, Lists::Target>(p, 0))                    \
  KERNEL(rows_both_##name, ROWS_THREADS, 5, RowsParams, copy_rows<Unit, U, Lists::Both>(p, 0))                         \
  KERNEL(rows_general_##name, ROWS_THREADS, 4, RowsParams, copy_rows<Unit, U, Lists::General>(p, 0))                   \
  KERNEL(rows_inline_##name, ROWS_THREADS, 4, InlineRowsParams,                                                        \
         copy_rows<Unit, U, Lists::General>(p.copy, reinterpret_cast<uint64_t>(p.lists)))

ROWS(1, WordUnit<uint8_t>, WORD_UNITS_PER_THREAD)
ROWS(2, WordUnit<uint16_t>, WORD_UNITS_PER_THREAD)
ROWS(4, WordUnit<uint32_t>, WORD_UNITS_PER_THREAD)
ROWS(8, WordUnit<uint2>, WORD_UNITS_PER_THREAD)
ROWS(16, WordUnit<uint4>, WORD_UNITS_PER_THREAD)
ROWS(shifted, ShiftedUnit, SHIFTED_UNITS_PER_THREAD)

KERNEL(claims_claim, ROWS_THREADS, 4, ClaimParams, claim_targets(p))
KERNEL(claims_winners, ROWS_THREADS, 4, ClaimParams, list_winners(p))

#define PERMUTE(name, T, Index)                                                                                        \
  KERNEL(in_narrow_##name, 256, 4, PermuteParams, permute_in<T, Index, 3, 1, false>(p))                                \
  KERNEL(in_wide3_##name, 1024, 1, PermuteParams, permute_in<T, Index, 3, 2, true>(p))                                 \
  KERNEL(in_wide4_##name, 1024, 1, PermuteParams, permute_in<T, Index, 4, 2, true>(p))                                 \
  KERNEL(out_direct_##name, 1024, 1, PermuteParams, permute_out<T, Index, 8>(p))                                       \
  KERNEL(out_grouped3_##name, 1024, 1, PermuteParams, permute_out_grouped<T, Index, 3, 2>(p))                          \
  KERNEL(out_grouped4_##name, 1024, 1, PermuteParams, permute_out_grouped<T, Index, 4, 1>(p))

PERMUTE(f32, float, uint64_t)
PERMUTE(f64, double, uint64_t)
PERMUTE(f32_compact, float, uint16_t)
PERMUTE(f64_compact, double, uint16_t)
