// Replaces cuda_func.hpp in the pvfmm of 2014. Leave its .cu file out of the build, or those definitions win at link
// time. A failure goes to uclmem's error handler. SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef _CUDA_FUNC_HPP_
#define _CUDA_FUNC_HPP_

#include <algorithm>
#include <iostream>
#include <uclmem/ucl.h>
#include <vector>

#include <device_wrapper.hpp>

template <class Real_t> class cuda_func {
  static ucl_stream *stream() { return pvfmm::CUDA_Lock::acquire_stream(0); }

public:
  static void texture_bind_h(char *ptr, size_t len) { texture_bind_d(ptr, len); }

  static void texture_unbind_h() { texture_unbind_d(); }

  static void in_perm_h(char *tables, char *records, char *data, char *staging, size_t first, size_t length,
                        size_t count) {
    in_perm_d(tables, reinterpret_cast<size_t *>(records), data, staging, first, length, count, stream());
  }

  static void out_perm_h(char *scaling, char *tables, char *records, char *data, char *staging, size_t first,
                         size_t length, size_t count, size_t *, size_t *, size_t) {
    out_perm_d(reinterpret_cast<double *>(scaling), tables, reinterpret_cast<size_t *>(records), data, staging, first,
               length, count, stream(), nullptr, nullptr, 0);
  }

  // Prints the length, then the first position at which the arrays differ, if there is one.
  static void compare_h(Real_t *on_host, Real_t *on_device, size_t n) {
    std::vector<Real_t> fetched(n);
    if (ucl_memcpy(fetched.data(), on_device, n * sizeof(Real_t)) != UCL_STATUS_OK) {
      std::cout << "compare_h(): " << ucl_last_error() << '\n';
      return;
    }
    if (n > 0) std::cout << "compare_h(): " << n << '\n';
    const size_t i = std::mismatch(on_host, on_host + n, fetched.begin()).first - on_host;
    if (i < n) std::cout << "compare_h(): " << i << ", gold[i]: " << on_host[i] << ", mine[i]: " << fetched[i] << '\n';
  }
};

#endif
