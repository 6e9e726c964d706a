// CNTK's refs, passed by value to kernels. With one of the DEREFERENCE macros defined, this must not compile.
#include "gpu.cuh"

#include <uclmem/compat/cudabasetypes.h>
#include <uclmem/ucl.hpp>

using namespace msra::cuda;

static __global__ void sum_rows(vectorref<float> sums, const matrixref<float> matrix, cuda_ptr<int> marks) {
  sums[threadIdx.x] = 0;
  for (size_t column = 0; column < matrix.cols(); column++) sums[threadIdx.x] += matrix(threadIdx.x, column);
  (marks + 2 * threadIdx.x + 2 - 1)[0] = ON_CUDA * int(sums.size());
}

TEST(kernels_index_refs_and_move_pointers) {
  uclmem::DeviceBuffer<float> elements(8 * 3);
  uclmem::HostTensor<float, 1> sums(5);
  uclmem::HostTensor<int, 1> marks(10);
  const matrixref<float> matrix(elements.data(), 5, 3, 8);
  const vectorref<float> vector(sums.device_data(), 5);
  ucl_view view;
  OK(ucl_view_from_matrixref(&view, matrix, UCL_TYPE_F32));
  uclmem::View<float, 2>(view).fill_linear({10, 1});
  sum_rows<<<1, 5>>>(vector, matrix, marks.device_data());
  sums.sync_host(), marks.sync_host();
  for (int row = 0; row < 5; row++)
    CHECK(sums.at({row}) == 30 * row + 3 && marks.at({2 * row}) == 0 && marks.at({2 * row + 1}) == 5);
#if defined(DEREFERENCE_pointer)
  CHECK(vector.get()[0]);
#elif defined(DEREFERENCE_vector)
  CHECK(vector[0]);
#elif defined(DEREFERENCE_matrix)
  CHECK(matrix(0, 0));
#endif
}
