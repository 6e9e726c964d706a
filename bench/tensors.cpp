// The mirrored tensor, with and without a device copy, beside what CUTLASS's does: a loop over a std::vector, and then
// cudaMemcpy. The loops here are plain ones, which the compiler makes more of than it does of CUTLASS's.
#include "arena.h"

#include <uclmem/ucl.hpp>

namespace {

using Tensor = uclmem::HostTensor<float, 2>;

struct Shape {
  int64_t side, padding;
  bool device_backed;

  int64_t pitch() const { return side + padding; }
  size_t capacity() const { return (side - 1) * pitch() + side; }
  Tensor make() const { return Tensor({pitch(), 1}, {side, side}, device_backed); }
};

struct VectorTensor {
  Shape shape;
  std::vector<float> host;
  float *device = nullptr;

  explicit VectorTensor(Shape wanted) : shape(wanted), host(shape.capacity()) {
    if (shape.device_backed) OK(cudaMalloc(reinterpret_cast<void **>(&device), 4 * host.size()));
  }
  VectorTensor(const VectorTensor &) = delete;
  ~VectorTensor() { device ? OK(cudaFree(device)) : void(); }

  void sync_device() { device ? OK(cudaMemcpy(device, host.data(), 4 * host.size(), cudaMemcpyHostToDevice)) : void(); }
  void sync_host() { OK(cudaMemcpy(host.data(), device, 4 * host.size(), cudaMemcpyDeviceToHost)); }

  template <class Update> void update_each(Update update) {
    for (int row = 0; row < shape.side; row++)
      for (int column = 0; column < shape.side; column++) update(host[row * shape.pitch() + column], row, column);
    sync_device();
  }
};

const char PEER[] = "vector, loop, cudaMemcpy";

void run_cases(Shape shape) {
  const std::string kind = !shape.device_backed ? "CPU fills" : "mirrored tensor";
  const std::string name = std::to_string(shape.side) + "^2 f32" + (shape.padding ? " padded " : " ");
  const auto named = [&](const char *group, const char *job) {
    return Case{shape.side < 1000 ? kind + ", small" : shape.device_backed ? kind + ", " + group : kind, name + job};
  };
  std::optional<Tensor> ours, source;
  std::optional<VectorTensor> theirs;
  bool ours_ran = false;
  const size_t last = shape.capacity() - 1, corner = shape.side - 1;
  // The last element starts as 100 on the host and 200 on the device, and must end as `result` on both.
  const auto run = [&](Case job, float result, std::function<void()> our_call, std::function<void()> their_call) {
    if (!wanted(job)) return;
    if (!ours) ours = shape.make(), source = shape.make(), source->fill(2), theirs.emplace(shape);
    job.add(Ours, "uclmem", [&](size_t) { ours_ran = true, our_call(); });
    job.add(Peer, PEER, [&](size_t) { ours_ran = false, their_call(); });
    const size_t bytes = 4 * shape.capacity();
    // The link reads lines that a core has just written at a fraction of its speed, and a small tensor is all such
    // lines.
    if (shape.device_backed && shape.side < 1000 && job.name.find("sync") == std::string::npos)
      job.add(Ceiling, "memset, then cudaMemcpy from pinned memory", [&](size_t n) {
        OK(cudaMemcpy(theirs->device, memset(targets(Pinned, bytes)[0], int(n % 64), bytes), bytes,
                      cudaMemcpyHostToDevice));
      });
    else if (shape.device_backed)
      add_plain_copy(job, Device, Pinned, bytes);
    else if (on_gpu() && shape.side < 256)
      job.add(Ceiling, "cudaStreamSynchronize, then the loop",
              [&](size_t) { OK(cudaStreamSynchronize(nullptr)), their_call(); });
    job.poison = [&] {
      const float on_device = 200;
      ours->host_data()[last] = theirs->host[last] = 100;
      for (float *device : {ours->device_data(), theirs->device})
        if (device) OK(ucl_memcpy(device + last, &on_device, 4));
    };
    job.is_right = [&] {
      const float *host = ours_ran ? ours->host_data() : theirs->host.data(),
                  *device = ours_ran ? ours->device_data() : theirs->device;
      return host[last] == result && (!device || download<float>(device + last, 1)[0] == result);
    };
    measure(job);
  };

  const char *mutators = "fills and operators";
  run(
      named(mutators, "fill"), 7, [&] { ours->fill(7.0f); },
      [&] { theirs->update_each([](float &x, int, int) { x = 7; }); });
  run(
      named(mutators, "fill_linear"), 3 * corner + 1, [&] { ours->fill_linear({2, 1}, 1.0f); },
      [&] { theirs->update_each([](float &x, int row, int column) { x = float(2 * row + column) + 1; }); });
  run(
      named(mutators, "+="), 102, [&] { *ours += *source; },
      [&] {
        const float *from = source->host_data();
        theirs->update_each([=](float &x, int row, int column) { x += from[row * shape.pitch() + column]; });
      });
  run(
      named(mutators, "fill from a transpose"), 2, [&] { ours->fill(source->host_view().transposed()); },
      [&] {
        const float *from = source->host_data();
        theirs->update_each([=](float &x, int row, int column) { x = from[column * shape.pitch() + row]; });
      });
  if (!shape.device_backed || shape.padding) return;
  run(named("syncs", "sync_device"), 100, [&] { ours->sync_device(); }, [&] { theirs->sync_device(); });
  run(named("syncs", "sync_host"), 200, [&] { ours->sync_host(); }, [&] { theirs->sync_host(); });

  for (const bool is_first_time : {true, false}) {
    Case job =
        named("create", is_first_time ? "create and destroy, from an empty pool" : "create and destroy, repeated");
    if (!wanted(job)) continue;
    ucl_pool *pool;
    OK(ucl_pool_get(&pool, 0));
    job.add(Ours, "uclmem", [&](size_t) {
      REQUIRE(shape.make().host_data()[last] == 0);
      if (is_first_time) OK(ucl_pool_trim(pool, 0));
    });
    job.add(Peer, PEER, [&](size_t) { REQUIRE(VectorTensor(shape).host[last] == 0); });
    job.add(Ceiling, "cudaMemset and wait", [&](size_t) {
      OK(cudaMemset(targets(Device, 4 * shape.capacity())[0], 0, 4 * shape.capacity())),
          OK(cudaStreamSynchronize(nullptr));
    });
    measure(job);
  }
}

void standard_cases() {
  for (const bool device_backed : {true, false})
    if (on_gpu() || !device_backed)
      for (const auto &[side, padding] : {std::pair{8192, 0}, {8192, 16}, {900, 0}, {256, 0}, {80, 0}, {16, 0}})
        run_cases({side, padding, device_backed});
}

const Family family(standard_cases);

} // namespace
