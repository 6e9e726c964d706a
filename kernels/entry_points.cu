// The kernels by the names that the library looks up.
#include "claims.cuh"
#include "permute_in.cuh"
#include "permute_out.cuh"
#include "permute_out_grouped.cuh"
#include "permute_out_planned.cuh"
#include "rows.cuh"
#include "rows_across_link.cuh"
#include "view_generic.cuh"
#include "view_transposes.cuh"

#define KERNEL(name, threads, blocks, Params, ...)                                                                     \
  extern "C" __global__ void __launch_bounds__(threads, blocks) name(const __grid_constant__ Params p) { __VA_ARGS__; }

#define ROWS(name, Unit, U)                                                                                            \
  KERNEL(rows_strided_##name, ROWS_THREADS, 4, RowsParams, copy_rows<Unit, U, Lists::None>(p, 0))                      \
  KERNEL(rows_gather_##name, ROWS_THREADS, LOADING_BLOCKS, RowsParams, copy_rows<Unit, U, Lists::Source>(p, 0))        \
  KERNEL(rows_scatter_##name, ROWS_THREADS, LOADING_BLOCKS, RowsParams, copy_rows<Unit, U, Lists::Target>(p, 0))       \
  KERNEL(rows_both_##name, ROWS_THREADS, LOADING_BLOCKS, RowsParams, copy_rows<Unit, U, Lists::Both>(p, 0))            \
  KERNEL(rows_general_##name, ROWS_THREADS, 4, RowsParams, copy_rows<Unit, U, Lists::General>(p, 0))                   \
  KERNEL(rows_inline_##name, ROWS_THREADS, 4, InlineRowsParams,                                                        \
         copy_rows<Unit, U, Lists::General>(p.copy, reinterpret_cast<uint64_t>(p.lists)))

ROWS(1, WordUnit<uint8_t>, WORD_UNITS_PER_THREAD)
ROWS(2, WordUnit<uint16_t>, WORD_UNITS_PER_THREAD)
ROWS(4, WordUnit<uint32_t>, WORD_UNITS_PER_THREAD)
ROWS(8, WordUnit<uint2>, WORD_UNITS_PER_THREAD)
ROWS(16, WordUnit<uint4>, WORD_UNITS_PER_THREAD)
ROWS(shifted, ShiftedUnit, SHIFTED_UNITS_PER_THREAD)
KERNEL(rows_strided_zeros, ROWS_THREADS, 4, RowsParams, copy_rows<ZeroUnit, WORD_UNITS_PER_THREAD, Lists::None>(p, 0))

#define ACROSS_LINK(name, Word)                                                                                        \
  KERNEL(rows_upload_##name, ROWS_THREADS, 4, RowsParams, copy_rows_across_link<Word, true>(p))                        \
  KERNEL(rows_download_##name, ROWS_THREADS, 4, RowsParams, copy_rows_across_link<Word, false>(p))

ACROSS_LINK(1, uint8_t)
ACROSS_LINK(2, uint16_t)
ACROSS_LINK(4, uint32_t)
ACROSS_LINK(8, uint2)

KERNEL(claims_claim, ROWS_THREADS, 4, ClaimParams, claim_targets(p))
KERNEL(claims_winners, ROWS_THREADS, 4, ClaimParams, list_winners(p))

#define PERMUTE_IN(name, T, Index)                                                                                     \
  KERNEL(in_narrow_##name, 256, 4, PermuteParams, permute_in<T, Index, 3, 1, false>(p))                                \
  KERNEL(in_wide3_##name, 1024, 1, PermuteParams, permute_in<T, Index, 3, 2, true>(p))                                 \
  KERNEL(in_wide4_##name, 1024, 1, PermuteParams, permute_in<T, Index, 4, 2, true>(p))
#define PERMUTE_OUT(T)                                                                                                 \
  KERNEL(out_direct_##T, 1024, 1, PermuteParams, permute_out<T, 8>(p))                                                 \
  KERNEL(out_grouped3_##T, 1024, 1, PermuteParams, permute_out_grouped<T, 3, 2>(p))                                    \
  KERNEL(out_grouped4_##T, 1024, 1, PermuteParams, permute_out_grouped<T, 4, 1>(p))                                    \
  KERNEL(out_planned1_##T, PLANNED_THREADS, 4, PlannedParams, permute_out_planned<T, 1, 8>(p))                         \
  KERNEL(out_planned2_##T, PLANNED_THREADS, LOADING_BLOCKS, PlannedParams, permute_out_planned<T, 2, 4>(p))            \
  KERNEL(out_planned4_##T, 1024, 1, PlannedParams, permute_out_planned<T, 4, 2>(p))
#define PERMUTE(T) PERMUTE_IN(T, T, uint64_t) PERMUTE_IN(T##_compact, T, uint16_t) PERMUTE_OUT(T)

PERMUTE(f32)
PERMUTE(f64)

#define VIEW(shape, name, ...) KERNEL(shape##_##name, VIEW_THREADS, 2, ViewParams, shape<__VA_ARGS__>(p))
#define VIEW_ROWS(name, ...)                                                                                           \
  KERNEL(view_strided_##name, VIEW_THREADS, (strided_blocks<__VA_ARGS__>), ViewParams, view_strided<__VA_ARGS__>(p))   \
  VIEW(view_packed, name, __VA_ARGS__)
#define VIEW_BANDS(name, ...) KERNEL(view_bands_##name, BAND_THREADS, 2, ViewParams, view_bands<__VA_ARGS__>(p))
#define VIEW_PAIR(name, ...)                                                                                           \
  VIEW_ROWS(name, __VA_ARGS__) VIEW(view_tiles, name, __VA_ARGS__) VIEW_BANDS(name, __VA_ARGS__)
#define VIEW_FILL(name, ...) VIEW_ROWS(name, __VA_ARGS__) VIEW(view_ragged, name, __VA_ARGS__)
#define VIEW_ASSIGN(name, ...) VIEW_PAIR(name, __VA_ARGS__) VIEW(view_squares, name, __VA_ARGS__)

#define VIEW_NUMBER(T) VIEW_PAIR(math_##T, Math<T>) VIEW_FILL(affine_##T, Affine<T>) VIEW_FILL(uniform_##T, Uniform<T>)
#define VIEW_INTEGER(T) VIEW_NUMBER(T) VIEW_ASSIGN(copy_##T, Assign<T>) VIEW_FILL(constant_##T, Constant<T>)
#define VIEW_CONVERT(T, S) VIEW_ASSIGN(T##_of_##S, Assign<T, S>)
#define VIEW_MIXED(T)                                                                                                  \
  KERNEL(view_packed_integers_to_##T, VIEW_THREADS, 4, ViewParams, packed_integers_to<T>(p))                           \
  KERNEL(view_packed_mixed_math_##T, VIEW_THREADS, 4, ViewParams, packed_mixed_math<T>(p))
#define VIEW_SOURCES(T, A, B, C) VIEW_CONVERT(T, A) VIEW_CONVERT(T, B) VIEW_CONVERT(T, C) VIEW_MIXED(T)
#define VIEW_REAL(T, ...) VIEW_NUMBER(T) VIEW_FILL(gaussian_##T, Gaussian<T>) VIEW_SOURCES(T, __VA_ARGS__)
#define VIEW_COMPLEX(T)                                                                                                \
  VIEW_PAIR(math_##T, Math<T>)                                                                                         \
  VIEW_PAIR(copy_##T, Assign<T>) VIEW_ROWS(affine_##T, Affine<T>) VIEW_ROWS(constant_##T, Constant<T>)

VIEW_INTEGER(u8)
VIEW_INTEGER(u16)
VIEW_INTEGER(u32)
VIEW_INTEGER(u64)
VIEW_REAL(f16, bf16, f32, f64)
VIEW_REAL(bf16, f16, f32, f64)
VIEW_REAL(f32, f16, bf16, f64)
VIEW_REAL(f64, f16, bf16, f32)
VIEW_COMPLEX(c32)
VIEW_COMPLEX(c64)

KERNEL(view_generic_assign, VIEW_THREADS, 4, ViewParams, combine_any<true>(p))
KERNEL(view_generic_math, VIEW_THREADS, 4, ViewParams, combine_any<false>(p))
KERNEL(view_generic_zeros, VIEW_THREADS, 4, ViewParams, find_zeros(p))
KERNEL(view_generic_compare, VIEW_THREADS, 4, ViewParams, compare_any<false>(p))
KERNEL(view_packed_compare, VIEW_THREADS, 4, ViewParams, compare_any<true>(p))
KERNEL(view_generic_gaussian, VIEW_THREADS, 2, ViewParams, gaussian_integers(p))
