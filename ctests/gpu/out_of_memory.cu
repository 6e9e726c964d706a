// Fills the device, so it must run alone.
#include "gpu.cuh"

#include <vector>

TEST(the_pool_gives_back_what_it_holds_before_it_fails) {
  OK(ucl_pool_set_idle_cap(device_pool(), UCL_MEMORY_DEVICE, SIZE_MAX));
  const cudaStream_t stream = new_stream();
  keep_busy(stream);
  std::vector<void *> blocks;
  for (void *block; ucl_device_alloc(&block, 2 * GIB) == UCL_STATUS_OK;) blocks.push_back(block);
  CHECK(blocks.size() >= 2 && strstr(ucl_last_error(), "no room for 2147483648 bytes of device memory"));
  keep_busy(stream);
  for (void *block : blocks) OK(ucl_device_free_async(block, stream));

  void *whole;
  OK(ucl_device_alloc(&whole, blocks.size() * 2 * GIB - GIB));
  fill_on(nullptr, whole, MIB, 3);
  FAILS(ucl_device_resize(&whole, 4 * blocks.size() * GIB + 4 * GIB, UCL_RESIZE_KEEP), UCL_STATUS_OUT_OF_MEMORY,
        "no room");
  CHECK(holds_only(whole, MIB, 3));
  OK(ucl_device_free(whole));
  OK(ucl_pool_trim(device_pool(), 0));
  CHECK(pool_stats(UCL_MEMORY_DEVICE).reserved_bytes == 0);
}
