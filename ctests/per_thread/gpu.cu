// Stream 0 and blocking calls mean to uclmem what they mean to CUDA in the same source file.
#include "gpu.cuh"
#include "gpu_callers.h"

#include <thread>

using Bytes = uclmem::DeviceBuffer<char>;

static const GpuCallers &legacy = ucl_legacy::callers, &per_thread = ucl_per_thread::callers;

// So that no first launch waits for a gate.
static void warm_up() {
  Bytes bytes(4 * KIB);
  OK(ucl_device_sync());
  fill_on(nullptr, bytes.data(), bytes.size(), 1), keep_busy(nullptr), Gate(nullptr).open();
  for (const GpuCallers *mode : {&legacy, &per_thread}) mode->zero(bytes), mode->first_byte(bytes);
  OK(ucl_device_sync());
}

TEST(a_capture_of_the_per_thread_stream_takes_stream_0) {
  warm_up();
  Bytes bytes(4 * KIB);
  for (const auto zero : {per_thread.cuda_zero, per_thread.zero_async}) {
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    fill_on(nullptr, bytes.data(), bytes.size(), 5);
    CUDA(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    zero(bytes);
    CUDA(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    CHECK(holds_only(bytes.data(), bytes.size(), 5));
    CUDA(cudaGraphInstantiate(&runnable, graph, 0)), CUDA(cudaGraphLaunch(runnable, cudaStreamPerThread));
    CHECK(holds_only(bytes.data(), bytes.size(), 0));
    CUDA(cudaGraphExecDestroy(runnable)), CUDA(cudaGraphDestroy(graph));
  }
}

// A call on the legacy stream would wait for the gate.
TEST(per_thread_calls_pass_a_held_blocking_stream) {
  SKIP_UNLESS(!is_under_compute_sanitizer(), "judges waits");
  warm_up();
  const uclmem::Stream held;
  Bytes bytes(4 * KIB);
  Gate gate(held);
  for (const auto zero : {per_thread.cuda_zero, per_thread.zero, per_thread.zero_async}) {
    fill_on(cudaStreamPerThread, bytes.data(), bytes.size(), 5);
    CHECK(per_thread.first_byte(bytes) == 5);
    zero(bytes), per_thread.sync();
    CHECK(per_thread.first_byte(bytes) == 0);
  }
  gate.open(), held.sync();
}

TEST(blocking_calls_follow_their_own_default_stream) {
  warm_up();
  const uclmem::Stream other;
  Bytes bytes(4 * KIB);
  keep_busy(cudaStreamPerThread), fill_on(cudaStreamPerThread, bytes.data(), bytes.size(), 6);
  CHECK(per_thread.first_byte(bytes) == 6);
  keep_busy(other), fill_on(other, bytes.data(), bytes.size(), 7);
  CHECK(legacy.first_byte(bytes) == 7);
}

TEST(two_threads_never_get_one_busy_block) {
  warm_up();
  // Enough rounds for the stream to get any cache of its own.
  for (int round = 0; round < 300; round++) {
    Bytes bytes = per_thread.allocate(4 * KIB);
    per_thread.free(bytes);
  }
  Bytes mine = per_thread.allocate(4 * KIB), seen(4 * KIB), theirs;
  fill_on(cudaStreamPerThread, mine.data(), mine.size(), 1);
  for (int i = 0; i < 8; i++) keep_busy(cudaStreamPerThread);
  CUDA(cudaMemcpyAsync(seen.data(), mine.data(), mine.size(), cudaMemcpyDeviceToDevice, cudaStreamPerThread));
  per_thread.free(mine);
  std::thread([&] {
    CUDA(cudaSetDevice(0));
    theirs = per_thread.allocate(4 * KIB);
    // By now the first thread has written its block, and has yet to read it back.
    keep_busy(cudaStreamPerThread), fill_on(cudaStreamPerThread, theirs.data(), theirs.size(), 2);
    per_thread.sync();
  }).join();
  CHECK(holds_only(seen.data(), seen.size(), 1) && holds_only(theirs.data(), theirs.size(), 2));
}
