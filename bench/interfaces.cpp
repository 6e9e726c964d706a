// The same jobs through C, C++ and each drop-in file. The programs' own headers are the tests' stand-ins.
#include "arena.h"

#include <CopyBlocks.h>
#include <containers.h>
#include <numeric>
#include <uclmem/compat/host_tensor.h>
#include <uclmem/ucl.hpp>

namespace pvfmm {
#include <uclmem/compat/fmm_pts_gpu.hpp>
}

namespace {

const char GROUP[] = "interfaces";
using namespace ucl_cudadr;

void allocation(size_t bytes) {
  Case job{GROUP, "allocate, zero and free " + size_text(bytes)};
  if (!wanted(job)) return;
  UCL_Device device;
  job.add(Ours, "C", [=](size_t) {
    void *block;
    OK(ucl_device_alloc(&block, bytes)), OK(ucl_zero(block, bytes)), OK(ucl_device_free(block));
  });
  job.add(Also, "C++", [=](size_t) { uclmem::DeviceBuffer<char>(bytes).zero(); });
  job.add(Also, "nvd_memory.h", [&](size_t) { REQUIRE(DeviceMatrix<char>().alloc(bytes, device) == UCL_SUCCESS); });
  if (on_gpu())
    job.add(Peer, "cudaMalloc", [=](size_t) {
      void *block;
      OK(cudaMalloc(&block, bytes)), OK(cudaMemset(block, 0, bytes)), OK(cudaFree(block));
    });
  measure(job);
}

void upload(size_t bytes) {
  Case job{GROUP, "upload " + size_text(bytes)};
  if (!wanted(job)) return;
  const Rotation dst = targets(Device, bytes), src = sources(on_gpu() ? Pinned : Device, bytes);
  job.add(Ours, "C", [=](size_t n) { OK(ucl_memcpy_async(dst[n], src[n], bytes, stream())); });
  job.add(Also, "C++", [=](size_t n) { uclmem::copy_elements(dst[n], src[n], bytes, stream()); });
  job.add(Also, "nvd_memory.h", [=](size_t n) {
    DeviceMatrix<char> to;
    HostVector<char> from;
    to.array = device_ptr(dst[n]), from.array = src[n], to.queue = stream();
    ucl_mv_cpy(to, from, bytes, to.queue);
  });
  if (on_gpu())
    job.add(Peer, "cudaMemcpyAsync",
            [=](size_t n) { OK(cudaMemcpyAsync(dst[n], src[n], bytes, cudaMemcpyHostToDevice, stream())); });
  expect_rows(job, 1, bytes, [=](size_t) { return dst[0]; }, [=](size_t) { return src[0]; });
  measure(job);
}

void scatter(size_t bytes) {
  constexpr int SIZE = 1024;
  Case job{GROUP, "scatter " + size_text(bytes)};
  if (!wanted(job)) return;
  const int count = int(bytes / SIZE);
  std::vector<int> list(count);
  std::iota(list.begin(), list.end(), 0), std::shuffle(list.begin(), list.end(), generator());
  const Rotation dst = targets(Device, bytes), src = sources(Device, bytes);
  job.add(Ours, "C", [&](size_t n) { OK(_CopyBlocks(src[n], SIZE, count, dst[n], list.data(), nullptr, 0)); });
  job.add(Also, "CopyBlocks.cpp",
          [&](size_t n) { nts::_CopyBlocks(src[n], SIZE, count, dst[n], list.data(), nullptr, 0); });
  expect_rows(
      job, count, SIZE, [&](size_t i) { return dst[0] + size_t(list[i]) * SIZE; },
      [=](size_t i) { return src[0] + i * SIZE; });
  measure(job);
}

// With tables that make each vector a plain copy.
void permute(size_t bytes) {
  constexpr size_t LENGTH = 128, VECTOR = LENGTH * sizeof(double);
  Case job{GROUP, "permute " + size_text(bytes)};
  if (!wanted(job)) return;
  const size_t count = bytes / VECTOR;
  std::vector<size_t> table(2 * LENGTH), list;
  const double one = 1;
  for (size_t j = 0; j < LENGTH; j++) table[j] = j, memcpy(&table[LENGTH + j], &one, sizeof one);
  for (size_t i = 0; i < count; i++) list.insert(list.end(), {0, VECTOR, i * VECTOR, i * LENGTH});
  const Upload tables(table), records(list);
  const Rotation dst = targets(Device, bytes), src = sources(Device, bytes);
  const auto through = [&](decltype(in_perm_gpu_d) *entry) {
    return [&, entry](size_t n) {
      ucl_stream on = stream();
      entry(tables.as<char>(), reinterpret_cast<double *>(src[n]), dst[n], records.as<size_t>(), count, LENGTH, &on);
    };
  };
  job.add(Ours, "C", through(in_perm_gpu_d));
  job.add(Also, "fmm_pts_gpu.hpp", through(pvfmm::in_perm_gpu<double>));
  expect_rows(job, 1, bytes, [=](size_t) { return dst[0]; }, [=](size_t) { return src[0]; });
  measure(job);
}

void tensor_sum(int side) {
  Case job{GROUP, "+= on a mirrored " + std::to_string(side) + "^2 f32 tensor"};
  if (!wanted(job)) return;
  using cutlass::make_Coord;
  using Swapped = cutlass::HostTensor<float, 2, cutlass::MatrixLayout::RowMajor>;
  uclmem::HostTensor<float, 2> ours({side, 1}, {side, side}), twos(ours);
  Swapped swapped(make_Coord(side, 1), make_Coord(side, side)), swapped_twos(swapped);
  twos.fill(2.0f), swapped_twos.fill(2.0f);
  const float *result = nullptr;
  job.add(Ours, "C", [&](size_t) {
    const ucl_view source = twos.host_view();
    OK(ucl_tensor_apply(ours.get(), UCL_OP_ADD, &source)), result = ours.device_data();
  });
  job.add(Also, "C++", [&](size_t) { ours += twos, result = ours.device_data(); });
  job.add(Also, "host_tensor.h", [&](size_t) { swapped += swapped_twos, result = swapped.device_data(); });
  job.poison = [&] { ours.fill(100.0f), swapped.fill(100.0f); };
  job.is_right = [&] { return download<float>(result + size_t(side) * side - 1, 1)[0] == 102; };
  measure(job);
}

void fixed() {
  for (const size_t bytes : {4 * KIB, 16 * MIB}) allocation(bytes), upload(bytes), scatter(bytes), permute(bytes);
  tensor_sum(32), tensor_sum(2048);
}

const Family family(fixed);

} // namespace
