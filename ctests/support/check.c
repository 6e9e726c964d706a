#include "check.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
  const char *name;
  void (*run)(void);
  bool is_child;
} cases[256];
static size_t case_count;
static void (*set_up)(void);
static const char *running = "", *skip_reason;
static atomic_size_t unmet_expectations;
static _Thread_local char attempt[512];
static _Thread_local uint64_t random_state;
static char output[1 << 16];

void register_case(const char *name, void (*run)(void), bool is_child) {
  CHECK(case_count < COUNT(cases));
  cases[case_count].name = name;
  cases[case_count].run = run;
  cases[case_count++].is_child = is_child;
}

void register_set_up(void (*run)(void)) { set_up = run; }

static void report(const char *file, int line, const char *what) {
  printf("FAILED %s at %s:%d: %s\n  trying: %s\n  last error: %s\n%s", running, file, line, what, attempt,
         ucl_last_error(), output);
  fflush(stdout);
}

void fail(const char *file, int line, const char *what) {
  report(file, line, what);
  _exit(1);
}

bool check_and_go_on(bool holds, const char *file, int line, const char *what) {
  enum { MOST_REPORTS = 10 };
  if (!holds && unmet_expectations++ < MOST_REPORTS) report(file, line, what);
  return holds;
}

void skip_case(const char *reason) { skip_reason = reason; }

void trying(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(attempt, sizeof attempt, format, arguments);
  va_end(arguments);
}

int run_child(const char *name, const char *settings) {
  char command[1024], program[PATH_MAX] = "";
  CHECK(readlink("/proc/self/exe", program, sizeof program - 1) > 0 && setenv("PROGRAM", program, 1) == 0);
  snprintf(command, sizeof command, "exec env %s $UCL_TEST_EMULATOR \"$PROGRAM\" %s 2>&1", settings, name);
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
  exit(SKIPPED);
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

bool is_under_compute_sanitizer(void) { return getenv("NV_SANITIZER_INJECTION_PORT_BASE"); }

void poll_default_stream(void) {
  ucl_event event;
  OK(ucl_event_create(&event)), OK(ucl_event_record(event, NULL));
  for (bool is_done = false; !is_done;) OK(ucl_event_query(event, &is_done));
  OK(ucl_event_destroy(event));
}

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

bool is_full_run(void) { return rounds(100) >= 100; }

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

/* The loader falls back on the usual library in silence if the one that a run is meant for is missing. */
static void check_the_library(void) {
  const char *wanted = getenv("UCL_TEST_LIBRARY");
  if (!wanted) return;
  Dl_info loaded;
  char wanted_path[PATH_MAX], loaded_path[PATH_MAX];
  CHECK(dladdr(dlsym(RTLD_NEXT, "ucl_describe"), &loaded));
  trying("%s is loaded, and UCL_TEST_LIBRARY is %s", loaded.dli_fname, wanted);
  CHECK(realpath(wanted, wanted_path) && realpath(loaded.dli_fname, loaded_path));
  CHECK(strcmp(wanted_path, loaded_path) == 0);
}

/* Lists the case in hand and those after it in UCL_TEST_REMAINING, so that a script can go on after a crash. */
static void note_remaining(const size_t *numbers, size_t count) {
  const char *path = getenv("UCL_TEST_REMAINING");
  if (!path || cases[numbers[0]].is_child) return;
  FILE *file = fopen(path, "w");
  CHECK(file);
  for (size_t i = 0; i < count; i++) fprintf(file, "%s\n", cases[numbers[i]].name);
  fclose(file);
}

/* Returns whether it ran, rather than skipped. */
static bool run_case(size_t number) {
  running = cases[number].name, skip_reason = NULL;
  attempt[0] = output[0] = 0;
  if (set_up && !cases[number].is_child) set_up();
  seed_random(number);
  cases[number].run();
  if (unmet_expectations)
    printf("FAILED %s: %zu expectations were not met\n", running, (size_t)unmet_expectations);
  else if (skip_reason)
    printf("skipped %s: %s\n", running, skip_reason);
  else
    printf("ok %s\n", running);
  fflush(stdout);
  if (unmet_expectations) _exit(1);
  return !skip_reason;
}

int main(int argc, char **argv) {
  size_t chosen[COUNT(cases)], count = 0, passed = 0;
  for (size_t i = 0; i < case_count; i++) {
    bool wanted = argc == 1 && !cases[i].is_child;
    for (int k = 1; k < argc; k++) wanted |= strcmp(argv[k], cases[i].name) == 0;
    if (wanted) chosen[count++] = i;
  }
  if (count == 0) return puts("there is no such case"), 1;
  check_the_library();
  for (size_t i = 0; i < count; i++) note_remaining(chosen + i, count - i), passed += run_case(chosen[i]);
  return passed ? 0 : SKIPPED;
}
