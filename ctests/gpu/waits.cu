// A call on one stream does not wait for another that stands at a gate, unless CUDA's own call would.
#include "differential/calls.cuh"

#include <thread>
#include <vector>

// Few streams are made, since many would share the hardware's queues and wait for each other there.
struct Streams {
  cudaStream_t idle = new_stream(), held = new_stream();
};

static const Streams &streams() {
  static const Streams made;
  return made;
}

template <class Call> static bool waits(Call call, double gate_seconds = 1) {
  Gate gate(streams().held, gate_seconds);
  call();
  CUDA(cudaStreamSynchronize(streams().idle));
  const bool has_waited = gate.opens_too_late();
  CUDA(cudaStreamSynchronize(streams().held));
  return has_waited;
}

// Enough to see CUDA wait. A slow call that is mistaken for a wait only excuses uclmem.
constexpr double SHORT_GATE = 0.25;

static char *device_memory(size_t bytes) {
  char *memory;
  CUDA(cudaMalloc(&memory, bytes));
  return memory;
}

// `call` takes either set of calls.
template <class Call> static void expect_no_more_waiting_than_cuda(Call call) {
  if (waits([&] { CUDA(call(CudaCalls{streams().idle, false})); }, SHORT_GATE)) return;
  EXPECT(!waits([&] { OK(call(UclmemCalls{streams().idle, false})); }));
}

static void check_copies_and_zeroing() {
  char *device = device_memory(32 * MIB), *pinned;
  std::vector<char> pageable(16 * MIB);
  CUDA(cudaMallocHost(&pinned, 16 * MIB));
  const Box shapes[] = {
      {4, 1, 4, 4},       {1001, 1, 1001, 1001}, {4 * KIB, 1, 4 * KIB, 4 * KIB}, {8 * MIB, 1, 8 * MIB, 8 * MIB},
      {12, 3000, 24, 16}, {256, 2048, 512, 512}, {9001, 100, 9100, 9003}};
  for (const Box &shape : shapes)
    for (char *other : {device + 16 * MIB, pinned, pageable.data()}) {
      trying("%zu x %zu bytes, to and from %s memory", shape.rows, shape.row_bytes,
             other == pinned            ? "pinned"
             : other == pageable.data() ? "pageable"
                                        : "device");
      expect_no_more_waiting_than_cuda([&](auto calls) { return calls.copy(device, other, shape); });
      expect_no_more_waiting_than_cuda([&](auto calls) { return calls.copy(other, device + 1, shape); });
      if (other != pageable.data())
        expect_no_more_waiting_than_cuda([&](auto calls) { return calls.fill(other, 0, shape); });
    }
}

// CUDA's own wait for no other stream.
static void check_batches_and_3d_copies() {
  char *const device = device_memory(8 * MIB), *pinned;
  CUDA(cudaMallocHost(&pinned, 4 * MIB));
  for (char *other : {device + 4 * MIB, pinned})
    for (const size_t width : {31, 62, 100, 200, 256}) {
      trying("pieces and rows of %zu bytes", width);
      void *const dsts[] = {device, device + KIB, other + 2 * KIB};
      const void *const srcs[] = {other, other + KIB, device + 2 * KIB};
      const size_t sizes[] = {width, width, width};
      EXPECT(!waits([&] {
        OK(ucl_memcpy_batch_async(dsts, srcs, sizes, COUNT(sizes), streams().idle));
        OK(ucl_memcpy_3d_async(device, 512, 64 * KIB, other, 256, 40 * KIB, width, 100, 30, streams().idle));
      }));
    }
}

CHILD(copies_for_the_first_time) { check_copies_and_zeroing(), check_batches_and_3d_copies(); }

CHILD(copies_after_a_device_sync) {
  CUDA(cudaFree(nullptr)), OK(ucl_device_sync());
  check_copies_and_zeroing(), check_batches_and_3d_copies();
}

TEST(the_first_copies_do_not_wait) { CHECK(run_child("copies_for_the_first_time", "") == 0); }
TEST(the_first_copies_by_kernels_do_not_wait) { CHECK(run_child("copies_after_a_device_sync", "") == 0); }

TEST(a_call_that_cuda_lacks_waits_at_most_once) {
  char *dst = device_memory(MIB), *src = device_memory(MIB);
  const int32_t list[] = {2, 0, 2};
  const ucl_blocks blocks = {1000, 3, list, 3, nullptr, 0, UCL_TYPE_I32, 0};
  const ucl_view to = {dst, UCL_TYPE_F32, 2, {100, 100}, {100, 1}}, from = {src, UCL_TYPE_I16, 2, {100, 100}, {1, 100}};
  const auto calls = [&] {
    OK(ucl_copy_blocks_async(dst, src, &blocks, streams().idle));
    OK(ucl_view_apply_async(&to, UCL_OP_ASSIGN, &from, streams().idle));
  };
  calls();
  CHECK(!waits(calls));
}

struct Queued {
  size_t count, bytes;
  bool is_upload;
};

// Another thread queues pageable copies behind the gate, where they may hold whatever staging they have taken.
template <class Calls> static bool waits_for_staging(const Queued &queued, bool uploads, double gate_seconds) {
  constexpr size_t BYTES = 2 * MIB;
  static char *const device = device_memory(64 * MIB);
  std::vector<char> host(48 * MIB), sent(BYTES), received(BYTES);
  random_bytes(sent.data(), BYTES);
  const Calls on_held = {streams().held, false}, on_idle = {streams().idle, false};
  const auto line = [](size_t bytes) { return Box{bytes, 1, bytes, bytes}; };
  const auto upload = [&] { CUDA(on_idle.copy(device + 48 * MIB, sent.data(), line(BYTES))); };
  const auto download = [&] { CUDA(on_idle.copy(received.data(), device + 48 * MIB, line(BYTES))); };
  // The driver makes its own staging on first use, which waits.
  CUDA(on_idle.copy(device, host.data(), line(48 * MIB))), CUDA(on_idle.copy(host.data(), device, line(48 * MIB)));
  if (!uploads) upload();
  CUDA(cudaStreamSynchronize(streams().idle));
  std::thread other;
  const bool has_waited = waits(
      [&] {
        other = std::thread([&] {
          CUDA(cudaSetDevice(0));
          for (size_t i = 0; i < queued.count; i++)
            CUDA(queued.is_upload ? on_held.copy(device, host.data(), line(queued.bytes))
                                  : on_held.copy(host.data(), device, line(queued.bytes)));
        });
        std::this_thread::sleep_for(std::chrono::milliseconds(80));
        uploads ? upload() : download();
      },
      gate_seconds);
  other.join();
  CUDA(cudaStreamSynchronize(streams().held));
  if (uploads) download();
  EXPECT(received == sent);
  return has_waited;
}

TEST(pageable_copies_do_not_wait_for_a_held_streams_staging) {
  size_t judged = 0;
  for (const Queued &queued : {Queued{1, 512 * KIB, true},
                               {4, 512 * KIB, true},
                               {12, 512 * KIB, true},
                               {2, 48 * MIB, true},
                               {1, 4 * KIB, false},
                               {1, 4 * MIB, false}})
    for (const bool uploads : {false, true}) {
      trying("%s behind %zu %s of %zu bytes", uploads ? "an upload" : "a download", queued.count,
             queued.is_upload ? "uploads" : "downloads", queued.bytes);
      if (!waits_for_staging<CudaCalls>(queued, uploads, SHORT_GATE))
        judged++, EXPECT(!waits_for_staging<UclmemCalls>(queued, uploads, 1));
    }
  SKIP_UNLESS(judged > 0, "CUDA's own copies wait here");
}

TEST(freeing_on_a_stream_and_waiting_for_it_involve_no_other) {
  const cudaStream_t stream = streams().idle;
  const struct {
    size_t count, bytes;
  } sets[] = {{1, 600 * MIB}, {40, 20 * MIB}, {2000, 400 * KIB}};
  delay<<<1, 1, 0, stream>>>(0);
  // A cap, once it has been set, stays the user's own. So the default comes first.
  for (const bool has_cap : {false, true})
    for (const auto &[count, bytes] : sets)
      for (const bool is_plain : {false, true}) {
        trying("%zu %s blocks of %zu bytes, %s", count, is_plain ? "plain" : "stream-ordered", bytes,
               has_cap ? "with a cap of 0" : "with the default cap");
        if (has_cap) OK(ucl_pool_set_idle_cap(device_pool(), UCL_MEMORY_DEVICE, 0));
        std::vector<void *> blocks(count);
        for (void *&block : blocks)
          OK(is_plain ? ucl_device_alloc(&block, bytes) : ucl_device_alloc_async(&block, bytes, stream));
        EXPECT(!waits([&] {
          delay<<<1, 1, 0, stream>>>(5'000'000);
          for (void *block : blocks) OK(ucl_device_free_async(block, stream));
          OK(ucl_stream_sync(stream));
          void *next;
          OK(ucl_device_alloc_async(&next, 30 * MIB, stream)), OK(ucl_device_free_async(next, stream));
          OK(ucl_stream_sync(stream));
        }));
        OK(ucl_pool_trim(device_pool(), 0));
      }
  OK(ucl_pool_set_idle_cap(device_pool(), UCL_MEMORY_DEVICE, 512 * MIB));
}

TEST(allocation_does_not_wait_for_pending_frees) {
  for (const bool is_pinned : {false, true}) {
    const UclmemCalls calls = {streams().idle, false};
    std::vector<void *> blocks(30);
    OK(ucl_pool_trim(device_pool(), 0));
    for (void *&block : blocks) OK(calls.allocate(&block, 300 * KIB, is_pinned));
    for (void *block : blocks) OK(calls.free(block, is_pinned));
    trying(is_pinned ? "pinned blocks" : "device blocks");
    EXPECT(!waits([&] {
      for (void *&block : blocks) OK(calls.allocate(&block, random_size(4 * MIB), is_pinned));
    }));
    for (void *block : blocks) OK(calls.free(block, is_pinned));
  }
}
