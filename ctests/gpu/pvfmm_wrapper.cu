// The order that pvfmm needs of device_wrapper.txx: copies return while its kernels run, and waits and frees do not.
#include "gpu.cuh"

#define PVFMM_HAVE_CUDA
#include "../compat/pvfmm_wrapper/array.hpp"

static cudaStream_t stream() { return *pvfmm::CUDA_Lock::acquire_stream(); }

static void compute(const Array &array, char value) {
  fill_on(stream(), reinterpret_cast<void *>(array.twin), array.bytes, value);
}

TEST(first_and_later_copies_queue_behind_kernels_without_waiting) {
  SKIP_UNLESS(!is_under_compute_sanitizer(), "judges waits");
  for (size_t bytes : {size_t(8), 64 * KIB, 64 * KIB + 1, 24 * MIB}) {
    Array input(bytes), output(bytes), input_staging(bytes), output_staging(bytes);
    for (char evaluation : {1, 2}) {
      trying("%zu bytes, evaluation %d", bytes, evaluation);
      random_bytes(input.host, bytes);
      Gate gate(stream(), 20);
      input.upload(), compute(output, evaluation);
      input.download_to(input_staging.host);
      const int lock = output.download_to(output_staging.host);
      gate.open();
      wrapper::wait(lock);
      CHECK(input_staging.contents() == input.contents());
      CHECK(output_staging.contents() == std::vector<char>(bytes, evaluation));
    }
  }
}

TEST(a_free_ends_the_downloads_of_its_twin) {
  for (bool is_staged : {false, true}) {
    Array output(MIB), staging(MIB);
    const Array &target = is_staged ? staging : output;
    compute(output, 4), keep_busy(stream()), compute(output, 5);
    output.download_to(target.host), output.free_twin();
    CHECK(target.contents() == std::vector<char>(MIB, 5));
  }
}
