/* What uclmem makes of the drivers that it may find. Each case runs in a new process, with the mock set up for it. */
#include "check.h"
#include "mock/mock.h"

CHILD(starts) {
  void *block;
  const ucl_status status = ucl_device_alloc(&block, 1);
  CHECK(ucl_backend_name() ? status == UCL_STATUS_OK : status == UCL_STATUS_NO_BACKEND);
  printf("%s\n%s\n", ucl_last_error(), ucl_describe());
}

static void expect(const char *settings, const char *text) {
  trying("%s, expecting \"%s\"", settings, text);
  CHECK(run_child("starts", settings) == 0 && strstr(child_output(), text));
}

static void expect_refusal(const char *settings, const char *text) {
  expect(settings, text);
  CHECK(strstr(child_output(), "back end: none") && strstr(child_output(), "or set UCL_BACKEND=cpu"));
  char with_the_fix[512];
  snprintf(with_the_fix, sizeof with_the_fix, "%s UCL_BACKEND=cpu", settings);
  expect(with_the_fix, "back end: cpu");
}

static void expect_too_old(int major, int minor) {
  char settings[100], text[100];
  snprintf(settings, sizeof settings, "MOCK_CUDA_VERSION=%d", 1000 * major + 10 * minor);
  snprintf(text, sizeof text, "the driver is for CUDA %d.%d: install one for %d.0 or later", major, minor, NVCC_MAJOR);
  expect_refusal(settings, text);
}

TEST(the_driver_is_at_least_as_new_as_nvcc) {
  char settings[100];
  snprintf(settings, sizeof settings, "MOCK_CUDA_VERSION=%d", 1000 * NVCC_MAJOR);
  expect(settings, "back end: cuda");
  expect_too_old(NVCC_MAJOR - 1, 9);
  expect_too_old(11, 4);
}

TEST(the_stub_is_an_error_only_beside_a_gpu) {
  expect_refusal("MOCK_CUDA_INIT=34", "the toolkit's stub: take its stubs folder off LD_LIBRARY_PATH");
  expect("MOCK_CUDA_INIT=34 MOCK_NO_DEVICE_NODE=1", "back end: cpu");
}

TEST(a_mismatched_driver_is_an_error) {
  expect_refusal("MOCK_CUDA_INIT=803", "CUDA error 803: injected by the mock: check the driver with nvidia-smi");
}

TEST(without_a_device_the_cpu_serves) {
  expect("MOCK_CUDA_INIT=100", "back end: cpu (the CUDA driver sees no GPU)");
  expect("MOCK_CUDA_DEVICES=0", "back end: cpu (the CUDA driver sees no GPU)");
  expect("MOCK_CUDA_INIT=100 UCL_BACKEND=cuda", "UCL_BACKEND is cuda, but the CUDA driver sees no GPU");
}

CHILD(counts_the_waits_of_frees) {
  void *plain, *ordered;
  OK(ucl_device_alloc(&plain, KIB));
  OK(ucl_device_alloc_async(&ordered, KIB, NULL));
  OK(ucl_device_free_async(ordered, NULL));
  CHECK(mock_calls("cuCtxSynchronize") + mock_calls("cuStreamSynchronize") == 0);
  OK(ucl_device_free(plain));
  printf("%zu waits, %zu fences\n", mock_calls("cuCtxSynchronize"), mock_calls("cuCtxRecordEvent"));
  OK(ucl_device_alloc(&plain, KIB));
  OK(ucl_device_resize(&plain, 4 * MIB, UCL_RESIZE_DISCARD));
}

TEST(a_plain_free_waits_only_before_cuda_12_5) {
  CHECK(run_child("counts_the_waits_of_frees", "") == 0 && strstr(child_output(), "0 waits, 1 fences"));
  CHECK(run_child("counts_the_waits_of_frees", "LD_LIBRARY_PATH='" MOCK_12_4_FOLDER "'") == 0 &&
        strstr(child_output(), "1 waits, 0 fences"));
}

static void copy_on_the_host(char *target) {
  const int targets[] = {1, 0};
  const size_t calls = mock_calls(NULL);
  OK(_CopyBlocks("ab", 1, 2, target, targets, NULL, -1));
  CHECK(memcmp(target, "ba", 2) == 0 && mock_calls(NULL) == calls);
}

CHILD(copies_on_the_host_before_and_after_start_up) {
  char on_the_stack[2], *pinned;
  CHECK(mock_calls(NULL) == 0);
  copy_on_the_host(on_the_stack);
  OK(ucl_host_alloc((void **)&pinned, 2, UCL_HOST_PINNED));
  CHECK(mock_calls(NULL) > 0);
  copy_on_the_host(pinned);
}

TEST(loading_and_host_calls_leave_the_driver_alone) {
  CHECK(run_child("copies_on_the_host_before_and_after_start_up", "") == 0);
}

/* Run by name, in such a build. */
CHILD(a_build_without_kernels_names_the_fix) {
  expect_refusal("", "built without GPU kernels: rebuild it with nvcc on PATH");
  expect("MOCK_CUDA_INIT=100", "back end: cpu");
}
