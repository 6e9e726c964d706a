// nvd_memory.h, used as Geryon's containers use it.
#include "buffer.h"
#include "containers.h"

#include <vector>

using namespace ucl_cudadr;

namespace {

struct Device : UCL_Device {
  Device() { OK(ucl_stream_create(&cq(), UCL_STREAM_BLOCKING)); }
  ~Device() { OK(ucl_stream_destroy(cq())); }
  void sync() { OK(ucl_stream_sync(cq())); }
};

ucl_pointer_info block_at(const void *pointer) {
  ucl_pointer_info info;
  OK(ucl_pointer_get_info(pointer, &info));
  return info;
}

// Views of a test buffer, which need no allocation.
struct Views {
  HostVector<char> host;
  DeviceMatrix<char> device;
  explicit Views(const buffer &b) {
    host.array = b.data;
    device.array = (device_ptr)b.data;
  }
};

template <class Dst, class Src>
void copy(Dst &dst, size_t dpitch, const Src &src, size_t spitch, size_t cols, size_t rows, Device *async) {
  if (rows == 1) return async ? ucl_mv_cpy(dst, src, cols, async->cq()) : ucl_mv_cpy(dst, src, cols);
  async ? ucl_mv_cpy(dst, dpitch, src, spitch, cols, rows, async->cq())
        : ucl_mv_cpy(dst, dpitch, src, spitch, cols, rows);
}

// Sends `count` texels from the host through two images of different widths and the device, and back.
template <class T> void pass_through_images(size_t count, Device *async) {
  Device device;
  const size_t bytes = count * sizeof(T), width = 1 + random_below(40);
  buffer from = buffer_new(PINNED, bytes, 0), middle = buffer_new(DEVICE, bytes, 0), to = buffer_new(PINNED, bytes, 0);
  Image<T> first(count / 13 + 1, 13, device), second(count / width + 1, width, device);
  CHECK(first.cq() == device.cq());
  Views source(from), staging(middle), target(to);
  copy(first, 0, source.host, 0, bytes, 1, async);
  copy(second, 0, first, 0, bytes, 1, async);
  copy(staging.device, 0, second, 0, bytes, 1, async);
  copy(first, 0, staging.device, 0, bytes, 1, async);
  copy(target.host, 0, first, 0, bytes, 1, async);
  OK(ucl_device_sync());
  memcpy(middle.model, from.model, bytes);
  memcpy(to.model, from.model, bytes);
  for (buffer *b : {&from, &middle, &to}) buffer_finish(b);
}

} // namespace

TEST(host_kinds_follow_the_option_and_survive_a_resize) {
  Device device;
  const struct {
    UCL_MEMOPT option;
    ucl_memory memory;
  } kinds[] = {{UCL_READ_WRITE, UCL_MEMORY_PINNED},
               {UCL_WRITE_ONLY, UCL_MEMORY_WRITE_COMBINED},
               {UCL_NOT_PINNED, UCL_MEMORY_PAGEABLE}};
  for (const auto &kind : kinds) {
    const size_t before = pool_stats(kind.memory).current_blocks;
    {
      HostVector<double> first, second;
      CHECK(first.alloc(100, device, kind.option) == UCL_SUCCESS && second.alloc(0, first, kind.option) == UCL_SUCCESS);
      CHECK(second.cq() == device.cq() && block_at(first.begin()).block_bytes == 800);
      CHECK(_host_resize(second, MIB) == UCL_SUCCESS);
      CHECK(block_at(second.begin()).memory == kind.memory && block_at(second.begin()).block_bytes == MIB);
    }
    CHECK(pool_stats(kind.memory).current_blocks == before);
  }
}

TEST(large_write_only_blocks_are_ordinary_pinned_memory) {
  Device device;
  HostVector<char> host;
  CHECK(host.alloc(8 * MIB, device, UCL_WRITE_ONLY) == UCL_SUCCESS);
  CHECK(block_at(host.begin()).memory == UCL_MEMORY_PINNED);
  CHECK(_host_resize(host, 8 * MIB - 1) == UCL_SUCCESS && block_at(host.begin()).memory == UCL_MEMORY_WRITE_COMBINED);
  CHECK(_host_resize(host, 9 * MIB) == UCL_SUCCESS && block_at(host.begin()).memory == UCL_MEMORY_PINNED);
}

TEST(pitched_columns_are_elements_with_either_owner) {
  Device device;
  DeviceMatrix<double> first, second;
  CHECK(first.alloc(3, 100, static_cast<UCL_Device &>(device)) == UCL_SUCCESS && first.pitch == 1024);
  CHECK(second.alloc(5, 200, first) == UCL_SUCCESS && second.pitch == 2048 && second.cq() == device.cq());
  CHECK(_device_resize(first, 7, 300, first.pitch) == UCL_SUCCESS && first.pitch == 2560);
  CHECK(block_at((void *)first.cbegin()).block_bytes == 7 * 2560);
}

// Geryon's tests read the part of a new vector that they never wrote.
TEST(recycled_device_blocks_start_as_zero) {
  Device device;
  const std::vector<char> dirt(MIB, 1);
  const auto check_and_dirty = [&](DeviceMatrix<char> &mat, size_t bytes) {
    HostVector<char> host;
    CHECK(host.alloc(bytes, device) == UCL_SUCCESS);
    ucl_mv_cpy(host, mat, bytes, device.cq());
    device.sync();
    CHECK(size_t(std::count(host.begin(), host.begin() + bytes, 0)) == bytes);
    OK(ucl_memcpy((void *)mat.cbegin(), dirt.data(), bytes));
  };
  for (int round = 0; round < 100; round++) {
    DeviceMatrix<char> vector, matrix;
    const size_t first = random_size(MIB), second = random_size(MIB), rows = random_size(200);
    CHECK(vector.alloc(first, device) == UCL_SUCCESS && matrix.alloc(rows, 700, device) == UCL_SUCCESS);
    check_and_dirty(vector, first);
    check_and_dirty(matrix, rows * matrix.pitch);
    CHECK(_device_resize(vector, second) == UCL_SUCCESS);
    CHECK(_device_resize(matrix, rows, 1500, matrix.pitch) == UCL_SUCCESS);
    check_and_dirty(vector, second);
    check_and_dirty(matrix, rows * matrix.pitch);
  }
}

TEST(recycled_host_blocks_start_as_zero) {
  Device device;
  const auto check_and_dirty = [](HostVector<char> &host, size_t bytes) {
    CHECK(size_t(std::count(host.begin(), host.begin() + bytes, 0)) == bytes);
    for (size_t i = 0; i < 1 + bytes / 3000; i++) host.begin()[random_below(bytes)] = 1;
    host.begin()[bytes - 1] = 1;
  };
  for (const UCL_MEMOPT option : {UCL_READ_WRITE, UCL_WRITE_ONLY, UCL_NOT_PINNED})
    for (int round = 0; round < 50; round++) {
      HostVector<char> host;
      // Write-combined memory is slow to read.
      const size_t most = option == UCL_WRITE_ONLY ? 16 * KIB : 3 * MIB, first = random_size(most),
                   second = random_size(most);
      CHECK(host.alloc(first, device, option) == UCL_SUCCESS);
      check_and_dirty(host, first);
      CHECK(_host_resize(host, second) == UCL_SUCCESS);
      check_and_dirty(host, second);
    }
}

TEST(a_failed_allocation_is_a_memory_error) {
  Device device;
  HostVector<char> host;
  DeviceMatrix<char> vector, matrix;
  CHECK(host.alloc(GIB << 20, device) == UCL_MEMORY_ERROR && vector.alloc(GIB << 20, device) == UCL_MEMORY_ERROR);
  CHECK(matrix.alloc(MIB, GIB, device) == UCL_MEMORY_ERROR && !matrix.cq());
}

// A second free would end the program, in the destructors.
TEST(a_failed_resize_can_be_retried_or_freed) {
  Device device;
  for (const bool retry : {false, true}) {
    HostVector<char> host;
    DeviceMatrix<char> vector, matrix;
    CHECK(host.alloc(9, device, UCL_WRITE_ONLY) == UCL_SUCCESS && vector.alloc(9, device) == UCL_SUCCESS);
    CHECK(matrix.alloc(9, 9, device) == UCL_SUCCESS);
    CHECK(_host_resize(host, GIB << 20) == UCL_MEMORY_ERROR && _device_resize(vector, GIB << 20) == UCL_MEMORY_ERROR);
    CHECK(_device_resize(matrix, MIB, GIB, matrix.pitch) == UCL_MEMORY_ERROR);
    if (!retry) continue;
    CHECK(_host_resize(host, 99) == UCL_SUCCESS && block_at(host.begin()).memory == UCL_MEMORY_WRITE_COMBINED);
    CHECK(_device_resize(vector, 99) == UCL_SUCCESS && block_at((void *)vector.cbegin()).block_bytes == 99);
    CHECK(_device_resize(matrix, 2, 600, matrix.pitch) == UCL_SUCCESS && matrix.pitch == 1024);
  }
}

TEST(copies_in_every_direction_match_a_row_loop) {
  Device device;
  for (int round = 0; round < 400; round++) {
    const size_t rows = round % 3 ? random_size(200) : 1, cols = random_size(700);
    const size_t dpitch = cols + random_below(3) * 7, spitch = cols + random_below(3) * 5;
    buffer to = buffer_new(random_place(rows * dpitch), rows * dpitch, random_below(16));
    buffer from = buffer_new(random_place(rows * spitch), rows * spitch, random_below(16));
    trying("%zu rows of %zu from place %d to %d", rows, cols, from.where, to.where);
    Views dst(to), src(from);
    Device *async = round % 2 ? &device : nullptr;
    if (to.where == DEVICE && from.where == DEVICE) copy(dst.device, dpitch, src.device, spitch, cols, rows, async);
    if (to.where == DEVICE && from.where != DEVICE) copy(dst.device, dpitch, src.host, spitch, cols, rows, async);
    if (to.where != DEVICE && from.where == DEVICE) copy(dst.host, dpitch, src.device, spitch, cols, rows, async);
    if (to.where != DEVICE && from.where != DEVICE) copy(dst.host, dpitch, src.host, spitch, cols, rows, async);
    if (async) device.sync();
    for (size_t row = 0; row < rows; row++) memcpy(to.model + row * dpitch, from.model + row * spitch, cols);
    buffer_finish(&to);
    buffer_finish(&from);
  }
}

TEST(an_async_host_copy_waits_for_its_queue) {
  Device device;
  buffer from = buffer_new(DEVICE, 32 * MIB, 0), middle = buffer_new(PINNED, 32 * MIB, 0);
  buffer to = buffer_new(PINNED, KIB, 0);
  Views source(from), staging(middle), target(to), tail(middle);
  tail.host.array += middle.bytes - KIB;
  ucl_mv_cpy(staging.host, source.device, from.bytes, device.cq());
  ucl_mv_cpy(target.host, tail.host, KIB, device.cq());
  device.sync();
  memcpy(middle.model, from.model, from.bytes);
  memcpy(to.model, from.model + from.bytes - KIB, KIB);
  for (buffer *b : {&from, &middle, &to}) buffer_finish(b);
}

// As Geryon's casting copy does.
TEST(a_temporary_may_be_freed_while_it_is_being_copied) {
  Device device;
  buffer to = buffer_new(DEVICE, 32 * MIB, 0);
  for (size_t offset = 0; offset < to.bytes; offset += 4 * MIB) {
    HostVector<char> temporary;
    DeviceMatrix<char> view;
    CHECK(temporary.alloc(4 * MIB, device) == UCL_SUCCESS);
    memset(temporary.begin(), int(offset / MIB), 4 * MIB);
    memset(to.model + offset, int(offset / MIB), 4 * MIB);
    _device_view(&view.cbegin(), (device_ptr)to.data, offset, 1);
    ucl_mv_cpy(view, temporary, 4 * MIB, device.cq());
  }
  device.sync();
  buffer_finish(&to);
}

TEST(misaligned_views_are_zeroed) {
  Device device;
  for (const place where : {DEVICE, PINNED})
    for (size_t offset = 0; offset < 9; offset++) {
      buffer b = buffer_new(where, 200, 0);
      DeviceMatrix<char> view;
      where == DEVICE ? _device_view(&view.cbegin(), (device_ptr)b.data, offset, 3)
                      : _device_view(&view.cbegin(), b.data, offset, 3);
      _device_zero(view, 64, device.cq());
      device.sync();
      memset(b.model + 3 * offset, 0, 64);
      if (where == PINNED) _host_zero(b.data + 150, offset), memset(b.model + 150, 0, offset);
      buffer_finish(&b);
    }
}

TEST(images_take_1d_copies) {
  struct Quad {
    float values[4];
  };
  Device device;
  for (int round = 0; round < 10; round++) {
    Device *async = round % 2 ? &device : nullptr;
    pass_through_images<char>(random_size(500), async);
    pass_through_images<unsigned short>(random_size(500), async);
    pass_through_images<float>(random_size(500), async);
    pass_through_images<double>(random_size(500), async);
    pass_through_images<Quad>(random_size(500), async);
  }
}

TEST(images_take_2d_copies) {
  Device device;
  for (Device *async : {(Device *)nullptr, &device}) {
    buffer from = buffer_new(PINNED, 9 * 100, 0), to = buffer_new(DEVICE, 9 * 64, 0);
    Image<int> first(12, 20, device), second(9, 15, device);
    Views source(from), target(to);
    copy(first, 0, source.host, 100, 60, 9, async);
    copy(second, 0, first, 0, 60, 9, async);
    copy(target.device, 64, second, 0, 60, 9, async);
    device.sync();
    for (size_t row = 0; row < 9; row++) memcpy(to.model + row * 64, from.model + row * 100, 60);
    buffer_finish(&to);
    buffer_finish(&from);
  }
}

CHILD(copy_too_much) {
  UCL_Device device;
  DeviceMatrix<char> small, large;
  CHECK(small.alloc(10, device) == UCL_SUCCESS && large.alloc(MIB, device) == UCL_SUCCESS);
  ucl_mv_cpy(small, large, MIB);
}

CHILD(allocate_with_no_back_end) {
  UCL_Device device;
  CHECK(DeviceMatrix<char>().alloc(10, device) == UCL_MEMORY_ERROR);
}

CHILD(quit_with_live_statics) {
  static HostVector<char> host;
  static DeviceMatrix<char> vector;
  UCL_Device device;
  CHECK(host.alloc(MIB, device) == UCL_SUCCESS && vector.alloc(MIB, device) == UCL_SUCCESS);
}

TEST(failures_are_explained_and_take_geryons_exit) {
  CHECK(run_child("copy_too_much", "") == GERYON_EXIT_CODE && strstr(child_output(), "uclmem: ucl_memcpy"));
  CHECK(run_child("allocate_with_no_back_end", "UCL_BACKEND=abacus") == 0 && strstr(child_output(), "abacus"));
}

TEST(static_containers_are_freed_quietly) {
  CHECK(run_child("quit_with_live_statics", "UCL_LEAK_REPORT=on") == 0 && !strstr(child_output(), "uclmem:"));
}
