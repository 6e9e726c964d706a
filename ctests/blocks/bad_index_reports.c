/* Which calls report an index that a kernel has skipped, and which leave it for those. */
#include "buffer.h"

enum { BYTES = 4096 };

/* Waits for the kernel by polling, which reports nothing. */
static void skip_an_index(void) {
  static buffer list, data;
  const int32_t outside = 9;
  if (!list.data) list = buffer_of(DEVICE, &outside, sizeof outside), data = buffer_new(DEVICE, 800, 0);
  OK(ucl_copy_blocks(data.data, data.data + 400, &(ucl_blocks){100, 1, list.data, 4, NULL, 0, UCL_TYPE_I32, 0}));
  poll_default_stream();
}

#define REPORTS(call) (FAILS(call, UCL_STATUS_BAD_INDEX, "target index 0 is 9"), OK(ucl_stream_sync(NULL)))

static ucl_view bytes_of(void *data) { return (ucl_view){data, UCL_TYPE_U8, 1, {BYTES}, {1}}; }

static ucl_status copy(char *dst, char *src) { return ucl_memcpy(dst, src, BYTES); }
static ucl_status copy_rows(char *dst, char *src) { return ucl_memcpy_2d(dst, 64, src, 64, 64, BYTES / 64); }

static ucl_status assign(char *dst, char *src) {
  const ucl_view to = bytes_of(dst), from = bytes_of(src);
  return ucl_view_apply(&to, UCL_OP_ASSIGN, &from);
}

TEST(a_blocking_download_reports_it_and_delivers) {
  ucl_status (*const downloads[])(char *, char *) = {copy, copy_rows, assign};
  for (size_t i = 0; i < COUNT(downloads); i++)
    for (place where = PINNED; where <= MALLOCED; where++) {
      trying("download %zu to place %d", i, where);
      buffer dst = buffer_new(where, BYTES, 0), src = buffer_new(DEVICE, BYTES, 0);
      skip_an_index();
      REPORTS(downloads[i](dst.data, src.data));
      memcpy(dst.model, src.model, BYTES);
      buffer_finish(&dst), buffer_finish(&src);
    }
}

TEST(a_download_reports_the_gather_that_it_waits_for) {
  const int32_t sources[] = {1, 9};
  buffer list = buffer_of(DEVICE, sources, sizeof sources);
  for (size_t bytes = 8; bytes <= 8 * MIB; bytes *= 32) {
    buffer src = buffer_new(DEVICE, bytes, 0), dst = buffer_new(DEVICE, bytes, 0),
           seen = buffer_new(MALLOCED, bytes, 0);
    OK(ucl_copy_blocks(dst.data, src.data, &(ucl_blocks){bytes / 2, 2, NULL, 0, list.data, 2, UCL_TYPE_I32, 0}));
    FAILS(ucl_memcpy(seen.data, dst.data, bytes), UCL_STATUS_BAD_INDEX, "source index 1 is 9");
    memcpy(dst.model, src.model + bytes / 2, bytes / 2), memcpy(seen.model, dst.model, bytes);
    buffer_finish(&src), buffer_finish(&dst), buffer_finish(&seen);
  }
  buffer_finish(&list);
}

TEST(downloads_of_images_and_tensors_report_it_and_deliver) {
  char contents[BYTES], seen[BYTES] = "", copied_out[BYTES] = "";
  const ucl_view shape = bytes_of(NULL);
  ucl_image *image;
  ucl_tensor *tensor;
  ucl_tensor_info info;
  random_bytes(contents, BYTES);
  OK(ucl_image_alloc(&image, UCL_TYPE_U8, 1, 64, 64));
  OK(ucl_image_copy(&(ucl_region){.image = image}, &(ucl_region){.ptr = contents, .pitch = 64}, 64, 64));
  OK(ucl_tensor_create(&tensor, &shape, 0, true)), OK(ucl_tensor_get_info(tensor, &info));
  OK(ucl_tensor_copy_in(tensor, UCL_SIDE_DEVICE, contents, BYTES));

  skip_an_index();
  REPORTS(ucl_image_copy(&(ucl_region){.ptr = seen, .pitch = 64}, &(ucl_region){.image = image}, 64, 64));
  skip_an_index();
  REPORTS(ucl_tensor_copy_out(tensor, UCL_SIDE_DEVICE, copied_out, BYTES));
  skip_an_index();
  REPORTS(ucl_tensor_sync_host(tensor));
  CHECK(!memcmp(seen, contents, BYTES) && !memcmp(copied_out, contents, BYTES) &&
        !memcmp(info.host.data, contents, BYTES));
  OK(ucl_image_free(image)), OK(ucl_tensor_destroy(tensor));
}

TEST(an_event_sync_reports_it) {
  ucl_event event;
  bool is_done = false;
  OK(ucl_event_create(&event));
  skip_an_index();
  OK(ucl_event_record(event, NULL));
  REPORTS(ucl_event_sync(event));
  OK(ucl_event_query(event, &is_done)), CHECK(is_done);
  OK(ucl_event_sync(event)), OK(ucl_event_destroy(event));
}

TEST(allocation_free_and_destroy_leave_it) {
  const ucl_view shape = bytes_of(NULL);
  void *block;
  ucl_plan *plan;
  ucl_stream stream;
  ucl_image *image;
  ucl_tensor *tensor;
  OK(ucl_plan_blocks(&plan, &(ucl_blocks){100, 2, (int32_t[]){1, 0}, 2, NULL, 0, UCL_TYPE_I32, 0}));
  skip_an_index();
  for (size_t bytes = 1; bytes < GIB; bytes *= 850) {
    OK(ucl_device_alloc(&block, bytes)), OK(ucl_device_free(block));
    OK(ucl_device_alloc_async(&block, bytes, NULL)), OK(ucl_device_free_async(block, NULL));
  }
  for (int i = 0; i < 100; i++) OK(ucl_host_alloc(&block, KIB, UCL_HOST_PINNED)), OK(ucl_host_free(block));
  OK(ucl_device_alloc(&block, KIB)), OK(ucl_zero(block, KIB));
  OK(ucl_device_resize(&block, 5 * MIB, UCL_RESIZE_KEEP)), OK(ucl_device_free(block));
  OK(ucl_stream_create(&stream, UCL_STREAM_BLOCKING)), OK(ucl_stream_destroy(stream));
  OK(ucl_image_alloc(&image, UCL_TYPE_U8, 1, 64, 64)), OK(ucl_image_free(image));
  OK(ucl_tensor_create(&tensor, &shape, 0, true)), OK(ucl_tensor_reserve(tensor, 5 * MIB)),
      OK(ucl_tensor_destroy(tensor));
  OK(ucl_plan_destroy(plan)), OK(ucl_pool_trim(device_pool(), 0));
  REPORTS(ucl_stream_sync(NULL));
}
