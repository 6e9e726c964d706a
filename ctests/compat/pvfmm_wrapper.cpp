// device_wrapper.txx for pvfmm 1 and 2, with and without PVFMM_HAVE_CUDA. ../gpu/pvfmm_wrapper.cu tests what may wait.
#include "array.hpp"

#include <csignal>

TEST(empty_arrays_do_nothing) {
  CHECK(!wrapper::host_malloc(0) && !wrapper::alloc_device(nullptr, 0));
  wrapper::host_free(nullptr), wrapper::free_device(nullptr, 0);
  char byte = 7;
  wrapper::device2host(&byte, 0, &byte, 1);
  CHECK(byte == 7);
}

#ifndef PVFMM_2
TEST(mic_locks_do_nothing) {
  using pvfmm::MIC_Lock;
  MIC_Lock::init(), MIC_Lock::wait_lock(0), MIC_Lock::release_lock(0);
  CHECK(MIC_Lock::get_lock() == -1 && MIC_Lock::curr_lock() == -1);
}
#else
TEST(a_mirror_keeps_one_twin_until_it_is_freed) {
  double numbers[6] = {};
  sctl::Vector<double> empty(0, numbers, false), vector(4, numbers, false);
  sctl::Matrix<double> matrix = {2, 3, numbers};
  pvfmm::DeviceMirror mirror;
  CHECK(!mirror.AllocDevice(empty, true).dev_ptr && !mirror.Allocated());
  mirror.Device2Host(), mirror.Device2HostWait(), mirror.Free();

  const auto first = mirror.AllocDevice(vector, false);
  CHECK(first.dim == 4 && first.dev_ptr && mirror.AllocDevice(vector, true).dev_ptr == first.dev_ptr);
  mirror.Free();
  CHECK(!mirror.Allocated());
  const auto second = mirror.AllocDevice(matrix, false);
  CHECK(second.dim[0] == 2 && second.dim[1] == 3 && second.dev_ptr && second.lock_idx == -1);
}
#endif

#ifndef PVFMM_HAVE_CUDA
TEST(an_array_is_its_own_twin) {
  Array array(100), target(100);
  const std::vector<char> before = target.contents();
  CHECK(array.twin == reinterpret_cast<uintptr_t>(array.host));
  CHECK(array.upload() == -1 && array.download_to(target.host) == -1);
  wrapper::wait(-1);
  CHECK(target.contents() == before);
}
#else
using pvfmm::CUDA_Lock;

static bool is_pinned(const Array &array) {
  if (ucl_host_register(array.host, array.bytes) != UCL_STATUS_OK) return true;
  return OK(ucl_host_unregister(array.host)), false;
}

TEST(downloads_reach_the_array_the_staging_buffer_and_other_memory) {
  const size_t blocks_before = pool_stats(UCL_MEMORY_DEVICE).current_blocks;
  for (size_t round = 0; round < rounds(30); round++) {
    const size_t bytes = random_size(4 * MIB), offset = random_below(100);
    trying("%zu bytes, staged at %zu", bytes, offset);
    Array array(bytes), staging(offset + bytes + 9);
    const std::vector<char> sent = array.contents();
    std::vector<char> staged = staging.contents(), other(bytes, 'x');
    std::copy(sent.begin(), sent.end(), &staged[offset]);
    wrapper::wait(array.upload());
    random_bytes(array.host, bytes);
    array.download_to(staging.host + offset), array.download_to(other.data());
    wrapper::wait(array.download_to(array.host));
    CHECK(array.contents() == sent && staging.contents() == staged && other == sent);
  }
  CHECK(pool_stats(UCL_MEMORY_DEVICE).current_blocks == blocks_before);
}

TEST(only_long_uploads_and_downloads_pin_and_a_free_unpins) {
  Array work(4 * MIB), list(64 * KIB), input(64 * KIB + 1), staging(MIB);
  std::vector<char> other(input.bytes);
  list.upload(), input.upload(), input.download_to(other.data());
  CHECK(is_pinned(input) && !is_pinned(staging));
  wrapper::wait(list.download_to(staging.host + 8));
  CHECK(is_pinned(staging) && !is_pinned(work) && !is_pinned(list));
  input.free_twin(), staging.free_twin();
  CHECK(!is_pinned(input) && !is_pinned(staging));

  // A resized vector gets a new twin for the same address.
  input.twin = wrapper::alloc_device(input.host, input.bytes);
  input.upload();
  CHECK(is_pinned(input));
}

TEST(pinned_and_pageable_arrays_share_pages) {
  const size_t starts[] = {0, 100 * KIB + 8, 110 * KIB + 8, 210 * KIB + 16, 310 * KIB + 24}, count = COUNT(starts) - 1;
  std::vector<char> heap(starts[count]);
  random_bytes(heap.data(), heap.size());
  const std::vector<char> sent = heap;
  uintptr_t twins[count];
  const auto host = [&](size_t i) { return &heap[starts[i]]; };
  const auto bytes = [&](size_t i) { return starts[i + 1] - starts[i]; };
  for (size_t i = 0; i < count; i++) twins[i] = wrapper::alloc_device(host(i), bytes(i));
  for (size_t i = 0; i < count; i++) wrapper::host2device(host(i), host(i), twins[i], bytes(i));
  wrapper::wait(0);
  random_bytes(heap.data(), heap.size());
  for (size_t i = 0; i < count; i++)
    wrapper::device2host(host(i), twins[i], host(i), bytes(i)), wrapper::free_device(host(i), twins[i]);
  CHECK(heap == sent);
}

TEST(an_array_that_the_program_pinned_is_copied_and_stays_pinned) {
  Array array(MIB);
  const std::vector<char> sent = array.contents();
  OK(ucl_host_register(array.host, array.bytes));
  wrapper::wait(array.upload());
  random_bytes(array.host, array.bytes);
  array.download_to(array.host), array.free_twin();
  CHECK(array.contents() == sent);
  OK(ucl_host_unregister(array.host));
}

TEST(cublas_stays_on_the_first_stream_and_starts_again_after_finalize) {
  for (int round = 0; round < 2; round++) {
    const cudaStream_t first = *CUDA_Lock::acquire_stream(), third = *CUDA_Lock::acquire_stream(2);
    CHECK(first && third && first != third && *CUDA_Lock::acquire_stream() == first);
    CUDA_Lock::wait(2), CUDA_Lock::init(1);
    CHECK(ucl_stream_destroy(third) == UCL_STATUS_INVALID_HANDLE);
    CHECK((*CUDA_Lock::acquire_handle())->stream == first && live_cublas_handles == 1);
    CUDA_Lock::finalize(), CUDA_Lock::finalize();
    CHECK(ucl_stream_destroy(first) == UCL_STATUS_INVALID_HANDLE && live_cublas_handles == 0);
  }
}

#ifdef PVFMM_2
TEST(a_mirror_uploads_only_if_asked_and_downloads_to_its_array_or_another) {
  const size_t blocks_before = pool_stats(UCL_MEMORY_DEVICE).current_blocks;
  const std::vector<double> sent = {1, 2, 3, 4, 5, 6}, zeros(6);
  std::vector<double> numbers = sent, other = zeros;
  sctl::Matrix<double> matrix = {2, 3, numbers.data()};
  pvfmm::DeviceMirror mirror;
  mirror.AllocDevice(matrix, true), mirror.Device2HostWait();
  std::fill(numbers.begin(), numbers.end(), 0);
  mirror.AllocDevice(matrix, false);
  mirror.Device2Host(reinterpret_cast<char *>(other.data())), mirror.Device2HostWait();
  CHECK(other == sent && numbers == zeros);
  mirror.Device2Host(), mirror.Free();
  CHECK(numbers == sent && pool_stats(UCL_MEMORY_DEVICE).current_blocks == blocks_before);
}

template <class Real> static void check_product(char op_a, char op_b, const char *expected) {
  const Real a = 7, b = 8;
  Real c = 9;
  pvfmm::mat::cublasgemm<Real>(op_a, op_b, 1, 2, 3, 10, &a, 4, &b, 5, 11, &c, 6);
  CHECK(last_product == expected);
}

TEST(a_product_passes_its_arguments_to_cublas) {
  check_product<float>('N', 't', "N T 1 2 3 10 7 4 8 5 11 9 6 ");
  check_product<double>('T', 'n', "T N 1 2 3 10 7 4 8 5 11 9 6 ");
}
#endif

CHILD(free_after_main) {
  static struct Owner {
    Array *array;
    ~Owner() { delete array, puts("freed"); }
  } owner;
  owner.array = new Array(MIB);
  owner.array->upload();
  CUDA_Lock::finalize();
}

TEST(a_static_vector_frees_its_twin_after_main) {
  CHECK(run_child("free_after_main", "") == 0 && strstr(child_output(), "freed"));
}

CHILD(copy_too_much) {
  Array small(KIB), large(MIB);
  wrapper::host2device(large.host, small.host, small.twin, large.bytes);
}

CHILD(allocate_too_much) {
  char byte = 0;
  wrapper::alloc_device(&byte, size_t(1) << 50);
}

CHILD(start_without_cublas) { cublas_can_start = false, CUDA_Lock::init(); }

TEST(a_failure_aborts_with_its_reason) {
  CHECK(run_child("copy_too_much", "") == 128 + SIGABRT && strstr(child_output(), "ucl_memcpy_async"));
  CHECK(run_child("allocate_too_much", "") == 128 + SIGABRT && strstr(child_output(), "ucl_device_alloc"));
  CHECK(run_child("start_without_cublas", "") == 128 + SIGABRT && strstr(child_output(), "cublasCreate"));
}
#endif
