/* Linked into the cuda examples, so that they are skipped on the CPU back end. */
#include <stdlib.h>
#include <string.h>
#include <uclmem/ucl.h>

__attribute__((constructor)) static void skip_without_a_gpu(void) {
  const char *name = ucl_backend_name();
  if (name && strcmp(name, "cpu") == 0) exit(77);
}
