#include "check.h"

#include <limits.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
  const char *name;
  void (*run)(void);
  bool is_child;
} cases[256];
static size_t case_count;
static const char *running = "";
static _Thread_local char attempt[512];
static _Thread_local uint64_t random_state;
static char output[1 << 16];

void register_case(const char *name, void (*run)(void), bool is_child) {
  CHECK(case_count < COUNT(cases));
  cases[case_count].name = name;
  cases[case_count].run = run;
  cases[case_count++].is_child = is_child;
}

void fail(const char *file, int line, const char *what) {
  printf("FAILED %s at %s:%d: %s\n  trying: %s\n  last error: %s\n%s", running, file, line, what, attempt,
         ucl_last_error(), output);
  fflush(stdout);
  _exit(1);
}

void trying(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(attempt, sizeof attempt, format, arguments);
  va_end(arguments);
}

int run_child(const char *name, const char *settings) {
  char command[1024], program[PATH_MAX] = "";
  CHECK(readlink("/proc/self/exe", program, sizeof program - 1) > 0 && setenv("PROGRAM", program, 1) == 0);
  snprintf(command, sizeof command, "exec env %s \"$PROGRAM\" %s 2>&1", settings, name);
  FILE *child = popen(command, "r");
  CHECK(child);
  output[fread(output, 1, sizeof output - 1, child)] = 0;
  const int status = pclose(child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

const char *child_output(void) { return output; }

bool on_gpu(void) {
  CHECK(ucl_backend_name());
  return strcmp(ucl_backend_name(), "cuda") == 0;
}

void require_gpu(void) {
  if (on_gpu()) return;
  puts("skipped: needs a GPU");
  exit(77);
}

ucl_pool *device_pool(void) {
  ucl_pool *pool;
  OK(ucl_pool_get(&pool, 0));
  return pool;
}

ucl_pool_stats pool_stats(ucl_memory memory) {
  ucl_pool_stats stats;
  OK(ucl_pool_get_stats(device_pool(), memory, &stats));
  return stats;
}

bool is_pooling(void) { return strstr(ucl_describe(), "UCL_POOL: on"); }

size_t process_status(const char *field) {
  char line[256];
  size_t value = 0;
  FILE *status = fopen("/proc/self/status", "r");
  CHECK(status);
  while (fgets(line, sizeof line, status))
    if (strncmp(line, field, strlen(field)) == 0) value = strtoull(line + strlen(field), NULL, 10);
  fclose(status);
  return value;
}

size_t rounds(size_t usual) {
  const char *percent = getenv("UCL_TEST_ROUNDS");
  return percent ? 1 + usual * strtoull(percent, NULL, 10) / 100 : usual;
}

void seed_random(uint64_t seed) { random_state = seed; }

uint64_t random_bits(void) {
  uint64_t x = random_state += 0x9E3779B97F4A7C15u;
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9u;
  x = (x ^ x >> 27) * 0x94D049BB133111EBu;
  return x ^ x >> 31;
}

size_t random_below(size_t limit) { return random_bits() % limit; }

size_t random_size(size_t max) {
  const size_t top = (size_t)2 << random_below(64 - (size_t)__builtin_clzll(max));
  return 1 + random_below(top < max ? top : max);
}

void random_bytes(void *bytes, size_t count) {
  size_t i = 0;
  for (uint64_t bits; i + 8 <= count; i += 8) bits = random_bits(), memcpy((char *)bytes + i, &bits, 8);
  for (; i < count; i++) ((unsigned char *)bytes)[i] = (unsigned char)random_bits();
}

int main(int argc, char **argv) {
  size_t passed = 0;
  for (size_t i = 0; i < case_count; i++) {
    bool wanted = argc == 1 && !cases[i].is_child;
    for (int k = 1; k < argc; k++) wanted |= strcmp(argv[k], cases[i].name) == 0;
    if (!wanted) continue;
    running = cases[i].name;
    attempt[0] = output[0] = 0;
    seed_random(i);
    cases[i].run();
    printf("ok %s\n", running);
    fflush(stdout);
    passed++;
  }
  return passed == 0;
}
