/* Prints what uclmem would run on here, and why. Fails if no back end can start. */
#include <stdio.h>
#include <uclmem/ucl.h>

static ucl_status print_devices(void) {
  int count = 0;
  ucl_status status = ucl_device_count(&count);
  for (int device = 0; device < count; device++) {
    ucl_device_info info;
    if ((status = ucl_device_get_info(device, &info)) != UCL_STATUS_OK) break;
    printf("device %d: %s, %zu MiB, ", device, info.name, info.memory_bytes >> 20);
    if (info.compute_capability)
      printf("%u multiprocessors, sm_%u\n", info.processors, info.compute_capability);
    else
      printf("%u threads\n", info.processors);
  }
  return status;
}

int main(int argc, char **argv) {
  if (argc > 1) {
    fprintf(stderr, "usage: %s\nPrints uclmem's back end, driver, devices, kernels and settings.\n", argv[0]);
    return 2;
  }
  puts(ucl_describe());
  if (!ucl_backend_name()) return 1;
  if (print_devices() == UCL_STATUS_OK) return 0;
  fprintf(stderr, "%s\n", ucl_last_error());
  return 1;
}
