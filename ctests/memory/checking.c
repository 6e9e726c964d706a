/* UCL_CHECK finds a program's own bugs. scripts/test-checkers runs the planted ones under other checkers too. */
#include "buffer.h"

/* gpu/checking.cu includes this file, and does these accesses with kernels. */
#ifndef __CUDACC__
static void poke(char *byte) { *(volatile char *)byte = 1; }
static void branch_on(const char *byte) {
  if (*(const volatile char *)byte) puts("set");
}

/* Memory that `poke` can reach. */
static char *new_block(size_t bytes) {
  void *block;
  OK(on_gpu() ? ucl_host_alloc(&block, bytes, UCL_HOST_PINNED) : ucl_device_alloc(&block, bytes));
  return block;
}
static ucl_status free_block(char *block) { return on_gpu() ? ucl_host_free(block) : ucl_device_free(block); }
#endif

/* Each has a live neighbour, which a pool would put in the same slab. */
CHILD(planted_overrun) {
  char *block = new_block(1024), *neighbour = new_block(1024);
  poke(block + 1024);
  OK(free_block(neighbour));
  printf("status %d\n", (int)free_block(block));
}

CHILD(planted_use_after_free) {
  char *block = new_block(1024), *neighbour = new_block(1024);
  OK(free_block(block));
  poke(block + 7);
  printf("status %d\n", (int)ucl_device_sync());
  OK(free_block(neighbour));
}

CHILD(planted_read_of_new_memory) {
  char *old = new_block(1024), *neighbour = new_block(1024);
  OK(ucl_zero(old, 1024)), OK(free_block(old));
  char *block = new_block(1024);
  branch_on(block);
  OK(free_block(block)), OK(free_block(neighbour));
}

static bool finds(const char *child, ucl_status status, const char *text) {
  char returned[32];
  snprintf(returned, sizeof returned, "status %d\n", (int)status);
  return run_child(child, "UCL_CHECK=1") == 0 && strstr(child_output(), returned) && strstr(child_output(), text);
}

TEST(stray_writes_are_printed_and_returned) {
  CHECK(finds("planted_overrun", UCL_STATUS_OUT_OF_BOUNDS, "was written out of bounds, at offset 1024"));
  CHECK(finds("planted_use_after_free", UCL_STATUS_INVALID_POINTER, "was written after its free, at offset 7"));
}

CHILD(underruns_a_live_block) {
  char *block = new_block(3);
  OK(ucl_device_sync());
  poke(block - 512);
  FAILS(ucl_device_sync(), UCL_STATUS_OUT_OF_BOUNDS, "block of 3 bytes");
  CHECK(strstr(ucl_last_error(), "at offset -512"));
  OK(ucl_device_sync()), OK(free_block(block));
}

CHILD(sees_poison) {
  unsigned char seen[100];
  char *block = new_block(sizeof seen);
  OK(ucl_memcpy(seen, block, sizeof seen));
  for (size_t i = 0; i < sizeof seen; i++) CHECK(seen[i] == 0xFF);
  OK(free_block(block));
  FAILS(ucl_memcpy(seen, block + 1, 1), UCL_STATUS_INVALID_POINTER, "which is freed");
}

CHILD(hears_of_bad_lists_at_once) {
  const int32_t repeated[] = {2, 0, 2}, outside[] = {0, 3, 1};
  buffer dst = buffer_new(DEVICE, 12, 0), src = buffer_new(DEVICE, 12, 0);
  buffer first = buffer_of(DEVICE, repeated, 12), second = buffer_of(DEVICE, outside, 12);
  ucl_blocks blocks = {4, 3, first.data, 3, NULL, 3, UCL_TYPE_I32, UCL_BLOCKS_DISTINCT};
  ucl_plan *plan;
  FAILS(ucl_copy_blocks_async(dst.data, src.data, &blocks, NULL), UCL_STATUS_BAD_INDEX, "is repeated");
  FAILS(ucl_plan_blocks(&plan, &blocks), UCL_STATUS_BAD_INDEX, "is repeated");
  CHECK(buffer_matches(&dst));
  blocks.dst_indices = second.data;
  FAILS(ucl_copy_blocks_async(dst.data, src.data, &blocks, NULL), UCL_STATUS_BAD_INDEX, "index 1 is 3");
}

TEST(the_checking_mode_guards_poisons_and_names_the_call) {
  CHECK(run_child("underruns_a_live_block", "UCL_CHECK=1") == 0 && !strstr(child_output(), "leaked"));
  CHECK(run_child("sees_poison", "UCL_CHECK=' On'") == 0);
  CHECK(run_child("hears_of_bad_lists_at_once", "UCL_CHECK=1") == 0 && strstr(child_output(), "in 4 blocks"));
}

CHILD(makes_a_good_call_and_a_bad_one) {
  OK(ucl_device_sync());
  FAILS(ucl_zero(NULL, 1), UCL_STATUS_INVALID_ARGUMENT, "NULL");
}

TEST(a_profiler_sees_each_call_as_a_range) {
  CHECK(run_child("makes_a_good_call_and_a_bad_one", "NVTX_INJECTION64_PATH=\"${PROGRAM%/*}/libprofiler.so\"") == 0);
  CHECK(strstr(child_output(), "<ucl_device_sync><ucl_zero>"));
}

TEST(compute_sanitizer_is_not_loaded_through_nvtx) {
  CHECK(run_child("makes_a_good_call_and_a_bad_one", "NVTX_INJECTION64_PATH=\"${PROGRAM%/*}/libprofiler.so\" "
                                                     "NV_SANITIZER_INJECTION_PORT_BASE=49152 UCL_CHECK=on") == 0);
  CHECK(!strstr(child_output(), "<ucl_"));
}
