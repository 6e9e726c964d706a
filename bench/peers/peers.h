/* What the optional peer libraries export. The benchmark looks each function up in those that --load names. */
#pragma once
#include <cstddef>
#include <cstdint>
#include <cuda_runtime_api.h>

extern "C" {
void *rmm_allocate(size_t bytes, cudaStream_t stream);
void rmm_free(void *block, size_t bytes, cudaStream_t stream);

void *torch_allocate(size_t bytes, cudaStream_t stream);
void torch_free(void *block, size_t bytes, cudaStream_t stream);
// Either list may be null. Both arrays have `count` blocks.
void torch_copy_blocks(void *dst, const int64_t *dst_indices, const void *src, const int64_t *src_indices,
                       size_t block_bytes, size_t count, cudaStream_t stream);
}
