// Views on a real device: the host's bits at sizes that fill it, stream order, and graphs.
#include "gpu.cuh"

#include <cuda_fp16.h>
#include <functional>
#include <uclmem/ucl.hpp>
#include <vector>

using namespace uclmem;

static const size_t ELEMENT_BYTES[] = {0, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
constexpr size_t ARENA_BYTES = 96 * MIB;

// The same random bytes in pinned memory, where the CPU code works, and on the device.
struct Twins {
  HostBuffer<uint64_t> host{ARENA_BYTES / 8};
  DeviceBuffer<uint64_t> device{ARENA_BYTES / 8};

  void refill(size_t bytes) {
    View<uint64_t, 1>(device.data(), {int64_t(bytes / 8)}).fill_uniform(0, 0x1p64, random_bits());
    copy_elements(host.data(), device.data(), bytes / 8);
  }

  ucl_view view(bool on_device, ucl_view shape, size_t shift) {
    shape.data = reinterpret_cast<char *>(on_device ? device.data() : host.data()) + shift * ELEMENT_BYTES[shape.type];
    return shape;
  }

  bool agree(size_t bytes) {
    const Coord<1> words = {int64_t(bytes / 8)};
    return View<uint64_t, 1>(host.data(), words).compare(View<uint64_t, 1>(device.data(), words)).count == 0;
  }
};

TEST(large_views_get_the_bits_of_the_host) {
  Twins target, source;
  source.refill(ARENA_BYTES);
  for (size_t round = 0; round < rounds(280); round++) {
    const ucl_type to = ucl_type(1 + round % 14), from = random_below(2) ? to : ucl_type(1 + random_below(14));
    const int64_t rows = to == UCL_TYPE_U8 && from == to ? 8192 : 2064,
                  columns = 2048 + random_below(2) * random_below(40);
    const int64_t pitch = random_below(2) ? columns : 2096 + random_below(2), shift = random_below(4) ? 0 : 3;
    const ucl_view dst_shape = {nullptr, to, 2, {rows, columns}, {pitch, 1}};
    const ucl_view src_shape = {nullptr, from, 2, {rows, columns}, {round % 3 ? pitch : 1, round % 3 ? 1 : rows}};
    const size_t bytes = (rows + 1) * 2112 * ELEMENT_BYTES[to];
    const ucl_op op = ucl_op(random_below(to <= UCL_TYPE_U64 ? 4 : 5));
    ucl_fill fill = {};
    fill.pattern = ucl_pattern(random_below(UCL_PATTERN_GAUSSIAN)), fill.value = source.host.data();
    fill.axes[1] = 1, fill.weights[0] = 77, fill.weights[1] = -3, fill.high = 99, fill.seed = round;
    const bool fills = random_below(3) == 0;
    trying("round %zu: type %d, %s %d, type %d", round, to, fills ? "pattern" : "op",
           fills ? int(fill.pattern) : int(op), from);
    target.refill(bytes);
    for (const bool on_device : {true, false}) {
      const ucl_view dst = target.view(on_device, dst_shape, shift), src = source.view(on_device, src_shape, shift);
      OK(fills ? ucl_view_fill(&dst, &fill) : ucl_view_apply(&dst, op, &src));
    }
    CHECK(target.agree(bytes));
  }
}

TEST(work_waits_for_its_stream) {
  const Stream stream(UCL_STREAM_NON_BLOCKING);
  DeviceBuffer<uint8_t> bytes(4096);
  DeviceBuffer<__half> halves(4096);
  HostBuffer<float> pinned(4096);
  std::vector<double> pageable(4096);
  for (char value = 1; value < 3; value++) {
    keep_busy(stream), fill_on(stream, bytes.data(), 4096, value);
    halves.view().on(stream).fill(bytes.view());
    pinned.view().on(stream).fill(halves.view());
    stream.sync();
    keep_busy(stream), fill_on(stream, bytes.data(), 4096, 10 * value);
    View<double, 1>(pageable.data(), {4096}).on(stream).fill(bytes.view());
    CHECK(pinned[4095] == value && pageable[4095] == 10 * value);
    keep_busy(stream), fill_on(stream, bytes.data(), 100, 0);
    CHECK(bytes.view().on(stream).compare(View<uint8_t, 1>(bytes.data() + 200, {4096}, {0})).count == 100);
  }
}

TEST(views_and_syncs_replay_from_a_graph) {
  const Stream stream(UCL_STREAM_NON_BLOCKING);
  HostTensor<float, 2> tensor({300, 300});
  HostTensor<int, 2> pinned({300, 300}, false);
  std::vector<float> pageable(300 * 300);
  auto device = tensor.device_view().on(stream);
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  tensor.sync_device(stream);
  device += device.transposed();
  pinned.host_view().on(stream).fill_linear({0, 1}, 1);
  device *= pinned;
  tensor.sync_host(stream);
  View<float, 2> outside(pageable.data(), {300, 300});
  THROWS(outside.on(stream).fill(1), Error, "pageable host memory cannot be used while");
  THROWS(device += outside, Error, "pageable host memory cannot be used while");
  THROWS(device.compare(device), Error, "a comparison cannot be used while");
  CUDA(cudaStreamEndCapture(stream, &graph));
  CUDA(cudaGraphInstantiate(&executable, graph));
  CHECK(pinned.at({5, 5}) == 0);
  for (int replay = 1; replay <= 3; replay++) {
    tensor.host_view().fill_linear({replay, 7});
    CUDA(cudaGraphLaunch(executable, stream));
    stream.sync();
    tensor.visit([&](float element, Coord<2> at) { CHECK(element == (replay + 7) * (at[0] + at[1]) * (at[1] + 1)); });
  }
  CUDA(cudaGraphExecDestroy(executable));
  CUDA(cudaGraphDestroy(graph));
}

TEST(a_tensor_outlives_its_context) {
  HostTensor<int, 1> tensor(1000);
  tensor.fill(3);
  CUDA(cudaDeviceReset());
  THROWS(tensor.sync_host(), Error, "context has been destroyed");
  THROWS(tensor.fill(4), Error, "context has been destroyed");
  CHECK(tensor.at({999}) == 3);
  CUDA(cudaFree(nullptr));
  tensor.resize(10), tensor.fill(5);
  CHECK(tensor.device_view().compare(tensor).count == 0);
}
