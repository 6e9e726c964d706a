// Replaces pvfmm's fmm_pts_gpu.hpp. Leave src/fmm_pts_gpu.cu out of the build, or its definitions win at link time.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef _PVFMM_CUDA_FUNC_HPP_
#define _PVFMM_CUDA_FUNC_HPP_

// pvfmm includes this file inside its namespace, which would swallow <uclmem/ucl.h>. So these four of its
// declarations are repeated. A failure goes to uclmem's error handler, which by default aborts as pvfmm's asserts do.
extern "C" {
void in_perm_gpu_f(char *, float *, char *, size_t *, size_t, size_t, cudaStream_t *);
void in_perm_gpu_d(char *, double *, char *, size_t *, size_t, size_t, cudaStream_t *);
void out_perm_gpu_f(char *, float *, char *, size_t *, size_t, size_t, cudaStream_t *);
void out_perm_gpu_d(char *, double *, char *, size_t *, size_t, size_t, cudaStream_t *);
}

template <class Real> struct uclmem_perm;

template <> struct uclmem_perm<float> {
  static constexpr auto in = in_perm_gpu_f, out = out_perm_gpu_f;
};

template <> struct uclmem_perm<double> {
  static constexpr auto in = in_perm_gpu_d, out = out_perm_gpu_d;
};

template <class Real>
void in_perm_gpu(char *tables, Real *data, char *staging, size_t *records, size_t count, size_t length,
                 cudaStream_t *stream) {
  uclmem_perm<Real>::in(tables, data, staging, records, count, length, stream);
}

template <class Real>
void out_perm_gpu(char *tables, Real *data, char *staging, size_t *records, size_t count, size_t length,
                  cudaStream_t *stream) {
  uclmem_perm<Real>::out(tables, data, staging, records, count, length, stream);
}

#endif
