/* Block copies, sums, batches, permutations, plans, views and tensors. */
#include "scenario.h"

/* Too many for their lists to travel with a launch, or for the host to look for repeats. */
enum { BLOCKS = 5000, BLOCK_BYTES = 4, ARRAY_BYTES = BLOCKS * BLOCK_BYTES };

static ucl_blocks scatter(size_t count) {
  static int32_t targets[BLOCKS];
  for (size_t i = 0; i < count; i++) targets[i] = (int32_t)(i * 7 % count);
  return (ucl_blocks){BLOCK_BYTES, count, targets, count, NULL, 0, UCL_TYPE_I32, 0};
}

/* Two arrays of ARRAY_BYTES. */
static char *device_arrays(void) {
  void *arrays = NULL;
  STEP(ucl_device_alloc(&arrays, 2 * ARRAY_BYTES));
  return arrays;
}

SCENARIO(block_copies, 0) {
  char *arrays = device_arrays();
  const ucl_blocks few = scatter(10);
  STEP(_CopyBlocks(arrays, BLOCK_BYTES, 10, arrays + ARRAY_BYTES, few.dst_indices, NULL, 0));
  const ucl_blocks many = scatter(BLOCKS);
  STEP(ucl_copy_blocks_async(arrays + ARRAY_BYTES, arrays, &many, NULL));
  STEP(ucl_device_free(arrays));
}

SCENARIO(scatter_to_the_host_by_a_device_list, 0) {
  char *arrays = device_arrays();
  ucl_blocks blocks = scatter(10);
  STEP(ucl_memcpy(arrays + ARRAY_BYTES, blocks.dst_indices, 10 * sizeof(int32_t)));
  blocks.dst_indices = arrays + ARRAY_BYTES;
  STEP(ucl_copy_blocks(result, arrays, &blocks));
  STEP(ucl_device_free(arrays));
}

SCENARIO(block_plan, 0) {
  char *arrays = device_arrays();
  const ucl_blocks blocks = scatter(BLOCKS);
  ucl_plan *plan;
  STEP(ucl_plan_blocks(&plan, &blocks));
  STEP(ucl_plan_run(arrays + ARRAY_BYTES, arrays, plan));
  STEP(ucl_plan_destroy(plan));
  STEP(ucl_device_free(arrays));
}

SCENARIO(sums, 0) {
  char *arrays = device_arrays();
  const ucl_blocks blocks = scatter(BLOCKS);
  STEP(ucl_add_blocks_async(arrays + ARRAY_BYTES, arrays, &blocks, UCL_TYPE_F32, NULL));
  STEP(ucl_add_blocks(arrays, sample, &blocks, UCL_TYPE_I16));
  STEP(ucl_device_free(arrays));
  STEP(ucl_pool_trim(device_pool(), 0));
}

SCENARIO(plans_sorted_on_the_device, 0) {
  char *arrays = device_arrays();
  ucl_blocks blocks = scatter(BLOCKS);
  ucl_plan *plan;
  STEP(ucl_plan_add_blocks(&plan, &blocks, UCL_TYPE_F32));
  STEP(ucl_plan_run(arrays + ARRAY_BYTES, arrays, plan));
  STEP(ucl_plan_destroy(plan));
  STEP(ucl_memcpy(arrays, blocks.dst_indices, ARRAY_BYTES));
  blocks.dst_indices = arrays;
  STEP(ucl_plan_blocks(&plan, &blocks));
  STEP(ucl_plan_destroy(plan));
  STEP(ucl_device_free(arrays));
  STEP(ucl_pool_trim(device_pool(), 0));
}

SCENARIO(batch_of_copies, 0) {
  char *arrays = device_arrays();
  void *const dsts[] = {arrays, arrays + 8, arrays + 16, arrays + 24, result, result + 8};
  const void *const srcs[] = {arrays + 99, arrays + 99, sample, sample, arrays, arrays + 16};
  const size_t sizes[] = {8, 8, 8, 8, 8, 8};
  ucl_plan *plan;
  STEP(ucl_memcpy_batch(dsts, srcs, sizes, COUNT(sizes)));
  STEP(ucl_plan_memcpy_batch(&plan, dsts, srcs, sizes, COUNT(sizes)));
  STEP(ucl_plan_run_async(NULL, NULL, plan, NULL));
  STEP(ucl_plan_destroy(plan));
  STEP(ucl_device_free(arrays));
}

SCENARIO(batch_through_the_pipeline, LONG) {
  char *device;
  STEP(ucl_device_alloc((void **)&device, 2 * MIB));
  void *const dsts[] = {device, device + MIB, result, result + MIB};
  const void *const srcs[] = {sample, sample, device, device};
  const size_t sizes[] = {MIB / 2, MIB / 2, MIB / 2, MIB / 2};
  STEP(ucl_memcpy_batch_async(dsts, srcs, sizes, COUNT(sizes), NULL));
  STEP(ucl_device_free(device));
  STEP(ucl_pool_trim(device_pool(), 0));
}

typedef struct tables {
  size_t permutation[2];
  double scales[2];
  size_t record[4];
} tables;

/* The mock's device memory can be written from the host. */
static ucl_permutations batch_on_device(void) {
  tables *device;
  STEP(ucl_device_alloc((void **)&device, sizeof *device));
  *device = (tables){{1, 0}, {2, 3}, {0, offsetof(tables, scales), 0, 0}};
  return (ucl_permutations){
      .real_type = UCL_TYPE_F64, .length = 2, .count = 1, .records = device->record, .tables = device};
}

SCENARIO(permutations, 0) {
  char *arrays = device_arrays();
  const ucl_permutations batch = batch_on_device();
  ucl_plan *plan;
  STEP(ucl_permute_in(arrays + ARRAY_BYTES, arrays, &batch));
  STEP(ucl_plan_permute_out(&plan, &batch));
  STEP(ucl_plan_run_async(arrays, arrays + ARRAY_BYTES, plan, NULL));
  STEP(ucl_plan_destroy(plan));
  STEP(ucl_device_free((void *)batch.tables));
  STEP(ucl_device_free(arrays));
}

SCENARIO(tables_of_another_context, DRIVER_ONLY) {
  char *arrays = device_arrays();
  enter_other_context();
  const ucl_permutations batch = batch_on_device();
  leave_other_context();
  STEP(ucl_permute_out(arrays, arrays + ARRAY_BYTES, &batch));
  STEP(ucl_device_free((void *)batch.tables));
  STEP(ucl_device_free(arrays));
}

static ucl_view square(void *data, int64_t side, bool is_transposed) {
  return (ucl_view){data, UCL_TYPE_I32, 2, {side, side}, {is_transposed ? 1 : side, is_transposed ? side : 1}};
}

static const int32_t seven = 7;
static const ucl_fill sevens = {.pattern = UCL_PATTERN_CONSTANT, .value_type = UCL_TYPE_I32, .value = &seven};

SCENARIO(views, 0) {
  const ucl_view device = square(device_arrays(), 8, false), host = square(sample, 8, true);
  ucl_comparison comparison;
  STEP(ucl_view_fill(&device, &sevens));
  STEP(ucl_view_apply(&device, UCL_OP_ADD, &host));
  STEP(ucl_view_compare(&comparison, &device, &device, 0, 0, NULL));
  STEP(ucl_device_free(device.data));
}

SCENARIO(batch_of_views, 0) {
  char *arrays = device_arrays();
  const ucl_view dsts[] = {square(arrays, 8, false), square(arrays + 32, 8, false)};
  const ucl_view srcs[] = {square(arrays + ARRAY_BYTES, 8, true), square(arrays + ARRAY_BYTES, 8, false)};
  ucl_plan *plan;
  STEP(ucl_view_apply_batch(dsts, UCL_OP_ADD, srcs, 2));
  STEP(ucl_plan_view_apply_batch(&plan, dsts, UCL_OP_ADD, srcs, 2));
  STEP(ucl_plan_run(NULL, NULL, plan));
  STEP(ucl_plan_destroy(plan));
  STEP(ucl_device_free(arrays));
}

SCENARIO(memset_and_3d_copy, 0) {
  char *arrays = device_arrays();
  STEP(ucl_memset_2d(arrays, 16, 7, 8, 4));
  STEP(ucl_memcpy_3d(arrays, 16, 64, sample, 8, 24, 4, 3, 2));
  /* Too many rows for the driver's call. */
  STEP(ucl_memcpy_3d(arrays, 2, 72, sample, 2, 80, 1, 35, 2));
  STEP(ucl_device_free(arrays));
}

SCENARIO(tensor_contents, 0) {
  const ucl_view shape = square(NULL, 8, false);
  ucl_tensor *tensor;
  int32_t elements[64];
  STEP(ucl_tensor_create(&tensor, &shape, 0, true));
  STEP(ucl_tensor_fill(tensor, &sevens));
  STEP(ucl_tensor_copy_out(tensor, UCL_SIDE_DEVICE, elements, COUNT(elements)));
  CHECK(elements[0] == seven && elements[63] == seven);
  STEP(ucl_tensor_destroy(tensor));
}

SCENARIO(tensor_growth, 0) {
  const ucl_view shape = square(NULL, 8, false);
  ucl_tensor *tensor;
  ucl_tensor_info info;
  STEP(ucl_tensor_create(&tensor, &shape, 0, true));
  STEP(ucl_tensor_copy_in(tensor, UCL_SIDE_HOST, sample, 64));
  STEP(ucl_tensor_reserve(tensor, 1000));
  STEP(ucl_tensor_get_info(tensor, &info));
  CHECK(info.capacity == 1000 && memcmp(info.host.data, sample, 64 * sizeof(int32_t)) == 0);
  STEP(ucl_tensor_destroy(tensor));
}
