/* The host really runs out: each call is tried under a limit on address space that rises until the call succeeds. */
#include "check.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#define BYTES (4 * MIB)
enum { INDICES = 1 << 17 };

static void limit_address_space(rlim_t bytes) {
  struct rlimit limit;
  CHECK(getrlimit(RLIMIT_AS, &limit) == 0);
  limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
  CHECK(setrlimit(RLIMIT_AS, &limit) == 0);
}

/* `call` gives back whatever it takes. */
static void starve(ucl_status (*call)(void)) {
  alarm(60);
  /* Large blocks then come from the system each time, and not from room that the heap has kept. */
  mallopt(M_MMAP_THRESHOLD, 64 * KIB), mallopt(M_ARENA_MAX, 1);
  OK(ucl_device_sync());
  size_t failures = 0;
  for (size_t room = MIB / 2;; room += room / 4, failures++) {
    OK(ucl_pool_trim(device_pool(), 0));
    trying("%zu bytes of room", room);
    limit_address_space(process_status("VmSize:") * KIB + room);
    const ucl_status status = call();
    limit_address_space(RLIM_INFINITY);
    if (status == UCL_STATUS_OK) break;
    CHECK(status == UCL_STATUS_OUT_OF_MEMORY &&
          (strstr(ucl_last_error(), "cannot map") || strstr(ucl_last_error(), "memory")));
  }
  CHECK(failures > 0);
  for (ucl_memory memory = UCL_MEMORY_DEVICE; memory <= UCL_MEMORY_PAGEABLE; memory++)
    CHECK(pool_stats(memory).current_blocks == 0);
}

/* Defines a call, and a test that starves it in a new process on each back end. */
#define STARVED(name)                                                                                                  \
  static ucl_status try_##name(void);                                                                                  \
  CHILD(starve_##name) { starve(try_##name); }                                                                         \
  TEST(name) {                                                                                                         \
    CHECK(run_child("starve_" #name, "UCL_BACKEND=cuda") == 0);                                                        \
    CHECK(run_child("starve_" #name, "UCL_BACKEND=cpu") == 0);                                                         \
  }                                                                                                                    \
  static ucl_status try_##name(void)

static ucl_status grow_host_block(ucl_host_kind kind) {
  char *block;
  ucl_status status = ucl_host_alloc((void **)&block, 1, kind);
  if (status != UCL_STATUS_OK) return status;
  *block = 'x';
  status = ucl_host_resize((void **)&block, BYTES, UCL_RESIZE_KEEP);
  CHECK(*block == 'x');
  OK(ucl_host_free(block));
  return status;
}

STARVED(pageable_memory) { return grow_host_block(UCL_HOST_PAGEABLE); }
STARVED(pinned_memory) { return grow_host_block(UCL_HOST_PINNED); }

STARVED(tensors) {
  const ucl_view shape = {NULL, UCL_TYPE_U8, 1, {BYTES}, {1}};
  ucl_tensor *tensor;
  const ucl_status status = ucl_tensor_create(&tensor, &shape, 0, true);
  return status == UCL_STATUS_OK ? ucl_tensor_destroy(tensor) : status;
}

/* Blocks of one byte, in no order and with repeats. */
static ucl_blocks large_scatter(void) {
  static int64_t targets[INDICES];
  for (size_t i = 0; i < INDICES; i++) targets[i] = (int64_t)random_below(BYTES);
  return (ucl_blocks){1, INDICES, targets, BYTES, NULL, 0, UCL_TYPE_I64, 0};
}

STARVED(large_index_lists) {
  static char target[BYTES];
  void *source;
  const ucl_blocks blocks = large_scatter();
  ucl_status status = ucl_device_alloc(&source, BYTES);
  if (status != UCL_STATUS_OK) return status;
  status = ucl_copy_blocks(target, source, &blocks);
  if (status == UCL_STATUS_OK) status = ucl_copy_blocks(source, source, &blocks);
  OK(ucl_device_free(source));
  return status;
}

STARVED(block_plans) {
  const ucl_blocks blocks = large_scatter();
  ucl_plan *plan;
  const ucl_status status = ucl_plan_blocks(&plan, &blocks);
  return status == UCL_STATUS_OK ? ucl_plan_destroy(plan) : status;
}

STARVED(permutation_plans) {
  enum { RECORDS = 1 << 16 };
  static size_t records[RECORDS][4];
  static const size_t tables[2];
  static const double scaling[RECORDS];
  for (size_t i = 0; i < RECORDS; i++) records[i][1] = 8, records[i][2] = 8 * i, records[i][3] = random_below(RECORDS);
  const ucl_permutations batch = {UCL_TYPE_F64, 1, RECORDS, records[0], tables, scaling, sizeof tables, 0, 0};
  ucl_plan *plan;
  const ucl_status status = ucl_plan_permute_out(&plan, &batch);
  return status == UCL_STATUS_OK ? ucl_plan_destroy(plan) : status;
}
