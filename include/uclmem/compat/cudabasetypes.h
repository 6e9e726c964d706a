// Replaces CNTK's Source/Math/cudabasetypes.h: pointers, vectors and matrices in device memory that kernels take by
// value. SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

#include <assert.h>
#include <stddef.h>
#include <uclmem/ucl.h>

#ifdef __CUDA_ARCH__
#define ON_CUDA 1
#else
#define ON_CUDA 0
#endif

#ifdef __CUDACC__
#define cudacode __device__
#define cudasharedcode __device__ __host__
#else
#define cudacode
#define cudasharedcode
#endif

namespace msra {
namespace cuda {

typedef size_t cuda_size_t;

// Under nvcc, only device code can dereference it.
template <typename T> class cuda_ptr {
  T *address;

public:
  cudasharedcode cuda_ptr(T *pointer) : address(pointer) {}
  cudasharedcode T *get() const { return address; }
  cudasharedcode cuda_ptr operator+(size_t count) const { return address + count; }
  cudasharedcode cuda_ptr operator-(size_t count) const { return address - count; }
  cudacode T &operator[](size_t position) { return address[position]; }
  cudacode const T &operator[](size_t position) const { return address[position]; }

  cudasharedcode void swap(cuda_ptr &other) {
    const cuda_ptr ours = *this;
    *this = other;
    other = ours;
  }
};

// It has the layout of `ucl_vectorref`, and converts to it for `ucl_view_from_vectorref`.
template <typename T> class vectorref {
  cuda_ptr<T> first;
  cuda_size_t length;

public:
  cudasharedcode vectorref() : first(nullptr), length(0) {}
  cudasharedcode vectorref(cuda_ptr<T> elements, size_t count) : first(elements), length(count) {}
  cudasharedcode cuda_ptr<T> get() const noexcept { return first; }
  cudasharedcode size_t size() const noexcept { return length; }
  cudacode T &operator[](size_t position) { return first[position]; }
  cudacode const T &operator[](size_t position) const { return first[position]; }
  operator ucl_vectorref() const { return {const_cast<void *>(static_cast<const void *>(first.get())), length}; }

  // Returns the pointer that it had.
  cudasharedcode cuda_ptr<T> reset(cuda_ptr<T> elements, size_t count) noexcept {
    const cuda_ptr<T> old = first;
    *this = vectorref(elements, count);
    return old;
  }
};

// Column-major. It has the layout of `ucl_matrixref`, and converts to it for `ucl_view_from_matrixref`.
template <typename T> class matrixref {
protected:
  // CNTK's derived classes use these by name.
  cuda_ptr<T> p;
  size_t numrows, numcols, colstride;

  cudasharedcode matrixref() : matrixref(nullptr, 0, 0, 0) {}
  cudasharedcode size_t locate(size_t row, size_t column) const { return row + column * colstride; }

public:
  cudasharedcode matrixref(T *elements, size_t row_count, size_t column_count, size_t column_stride)
      : p(elements), numrows(row_count), numcols(column_count), colstride(column_stride) {}
  cudasharedcode cuda_ptr<T> get() const noexcept { return p; }
  cudasharedcode size_t rows() const noexcept { return numrows; }
  cudasharedcode size_t cols() const noexcept { return numcols; }
  cudasharedcode size_t getcolstride() const noexcept { return colstride; }
  cudacode T &operator()(size_t row, size_t column) { return p[locate(row, column)]; }
  cudacode const T &operator()(size_t row, size_t column) const { return p[locate(row, column)]; }
  operator ucl_matrixref() const {
    return {const_cast<void *>(static_cast<const void *>(p.get())), numrows, numcols, colstride};
  }

  // The same elements, in the same order in memory, in another shape. There must be no padding between them.
  cudasharedcode void reshape(size_t row_count, size_t column_count) {
    if (row_count == numrows && column_count == numcols) return;
    assert(row_count * column_count == numrows * numcols && "reshape must keep the number of elements");
    assert((colstride == numrows || numcols <= 1) && "reshape needs a matrix without padding");
    *this = matrixref(p.get(), row_count, column_count, row_count);
  }
};

} // namespace cuda
} // namespace msra
