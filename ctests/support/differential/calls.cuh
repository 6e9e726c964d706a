// The same calls, as CUDA has them and as uclmem has them. Each returns 0 on success.
#pragma once
#include "gpu.cuh"

#include <vector>

// Slices of rows. Each slice starts `slice_rows` rows after the one before.
struct Box {
  size_t row_bytes, rows, dst_pitch, src_pitch, slices = 1, slice_rows = 0;
  // Whether each row of the one slice is a piece of a batch.
  bool is_batch = false;

  size_t reach(size_t pitch) const { return ((slices - 1) * slice_rows + rows - 1) * pitch + row_bytes; }
};

struct RowsAsPieces {
  std::vector<void *> dsts;
  std::vector<const void *> srcs;
  std::vector<size_t> sizes;

  RowsAsPieces(void *dst, const void *src, const Box &box) : sizes(box.rows, box.row_bytes) {
    for (size_t row = 0; row < box.rows; row++) {
      dsts.push_back(static_cast<char *>(dst) + row * box.dst_pitch);
      srcs.push_back(static_cast<const char *>(src) + row * box.src_pitch);
    }
  }
};

constexpr bool CUDA_HAS_BATCHES = CUDART_VERSION >= 13000;

struct CudaCalls {
  cudaStream_t stream;
  bool is_blocking;

  int copy(void *dst, const void *src, const Box &box) const {
    constexpr cudaMemcpyKind ANY = cudaMemcpyDefault;
#if CUDART_VERSION >= 13000
    if (box.is_batch) {
      const RowsAsPieces pieces(dst, src, box);
      cudaMemcpyAttributes order = {};
      order.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
      size_t first = 0;
      return cudaMemcpyBatchAsync(pieces.dsts.data(), pieces.srcs.data(), pieces.sizes.data(), box.rows, &order, &first,
                                  1, stream);
    }
#endif
    if (box.slices > 1) {
      cudaMemcpy3DParms parameters = {};
      parameters.dstPtr = {dst, box.dst_pitch, box.row_bytes, box.slice_rows};
      parameters.srcPtr = {const_cast<void *>(src), box.src_pitch, box.row_bytes, box.slice_rows};
      parameters.extent = {box.row_bytes, box.rows, box.slices}, parameters.kind = ANY;
      return is_blocking ? cudaMemcpy3D(&parameters) : cudaMemcpy3DAsync(&parameters, stream);
    }
    if (box.rows == 1)
      return is_blocking ? cudaMemcpy(dst, src, box.row_bytes, ANY)
                         : cudaMemcpyAsync(dst, src, box.row_bytes, ANY, stream);
    return is_blocking
               ? cudaMemcpy2D(dst, box.dst_pitch, src, box.src_pitch, box.row_bytes, box.rows, ANY)
               : cudaMemcpy2DAsync(dst, box.dst_pitch, src, box.src_pitch, box.row_bytes, box.rows, ANY, stream);
  }

  int fill(void *dst, char value, const Box &box) const {
    if (box.rows == 1)
      return is_blocking ? cudaMemset(dst, value, box.row_bytes) : cudaMemsetAsync(dst, value, box.row_bytes, stream);
    return is_blocking ? cudaMemset2D(dst, box.dst_pitch, value, box.row_bytes, box.rows)
                       : cudaMemset2DAsync(dst, box.dst_pitch, value, box.row_bytes, box.rows, stream);
  }

  int allocate(void **block, size_t bytes, bool is_pinned) const {
    return is_pinned ? cudaMallocHost(block, bytes) : cudaMalloc(block, bytes);
  }

  int free(void *block, bool is_pinned) const { return is_pinned ? cudaFreeHost(block) : cudaFree(block); }
  int allocate_on_stream(void **block, size_t bytes) const { return cudaMallocAsync(block, bytes, stream); }
  int free_on_stream(void *block) const { return cudaFreeAsync(block, stream); }
  int sync() const { return cudaStreamSynchronize(stream); }
  static const char *explain(int error) { return cudaGetErrorName(cudaError_t(error)); }
};

struct UclmemCalls {
  cudaStream_t stream;
  bool is_blocking;

  int copy(void *dst, const void *src, const Box &box) const {
    if (box.is_batch) {
      const RowsAsPieces pieces(dst, src, box);
      return ucl_memcpy_batch_async(pieces.dsts.data(), pieces.srcs.data(), pieces.sizes.data(), box.rows, stream);
    }
    if (box.slices > 1) {
      const size_t to = box.slice_rows * box.dst_pitch, from = box.slice_rows * box.src_pitch;
      return is_blocking
                 ? ucl_memcpy_3d(dst, box.dst_pitch, to, src, box.src_pitch, from, box.row_bytes, box.rows, box.slices)
                 : ucl_memcpy_3d_async(dst, box.dst_pitch, to, src, box.src_pitch, from, box.row_bytes, box.rows,
                                       box.slices, stream);
    }
    if (box.rows == 1)
      return is_blocking ? ucl_memcpy(dst, src, box.row_bytes) : ucl_memcpy_async(dst, src, box.row_bytes, stream);
    return is_blocking ? ucl_memcpy_2d(dst, box.dst_pitch, src, box.src_pitch, box.row_bytes, box.rows)
                       : ucl_memcpy_2d_async(dst, box.dst_pitch, src, box.src_pitch, box.row_bytes, box.rows, stream);
  }

  int fill(void *dst, char value, const Box &box) const {
    if (value == 0) return zero(dst, box);
    if (box.rows == 1)
      return is_blocking ? ucl_memset(dst, value, box.row_bytes) : ucl_memset_async(dst, value, box.row_bytes, stream);
    return is_blocking ? ucl_memset_2d(dst, box.dst_pitch, value, box.row_bytes, box.rows)
                       : ucl_memset_2d_async(dst, box.dst_pitch, value, box.row_bytes, box.rows, stream);
  }

  int zero(void *dst, const Box &box) const {
    if (box.rows == 1) return is_blocking ? ucl_zero(dst, box.row_bytes) : ucl_zero_async(dst, box.row_bytes, stream);
    return is_blocking ? ucl_zero_2d(dst, box.dst_pitch, box.row_bytes, box.rows)
                       : ucl_zero_2d_async(dst, box.dst_pitch, box.row_bytes, box.rows, stream);
  }

  int allocate(void **block, size_t bytes, bool is_pinned) const {
    return is_pinned ? ucl_host_alloc(block, bytes, UCL_HOST_PINNED) : ucl_device_alloc(block, bytes);
  }

  int free(void *block, bool is_pinned) const { return is_pinned ? ucl_host_free(block) : ucl_device_free(block); }
  int allocate_on_stream(void **block, size_t bytes) const { return ucl_device_alloc_async(block, bytes, stream); }
  int free_on_stream(void *block) const { return ucl_device_free_async(block, stream); }
  int sync() const { return ucl_stream_sync(stream); }
  static const char *explain(int) { return ucl_last_error(); }
};
