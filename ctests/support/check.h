/* The test harness. A program runs all of its TESTs, or those named on its command line, and stops at a failure. */
#ifndef UCLMEM_CTESTS_CHECK_H
#define UCLMEM_CTESTS_CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uclmem/ucl.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { SKIPPED = 77 };

#define REGISTER_CASE(name, is_child)                                                                                  \
  static void name(void);                                                                                              \
  __attribute__((constructor)) static void register_##name(void) { register_case(#name, name, is_child); }             \
  static void name(void)

#define TEST(name) REGISTER_CASE(name, false)
/* A case that runs only in a new process, through run_child. */
#define CHILD(name) REGISTER_CASE(name, true)

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
/* As CHECK, but the case goes on, and fails at its end. Gives the condition. */
#define EXPECT(condition) check_and_go_on(condition, __FILE__, __LINE__, #condition)
/* Ends the case as skipped. A program whose cases are all skipped exits with SKIPPED. */
#define SKIP_UNLESS(condition, reason)                                                                                 \
  do {                                                                                                                 \
    if (!(condition)) {                                                                                                \
      skip_case(reason);                                                                                               \
      return;                                                                                                          \
    }                                                                                                                  \
  } while (0)
#define OK(call) CHECK((call) == UCL_STATUS_OK)
/* The call returns `status`, and its message contains `text`. */
#define FAILS(call, status, text) CHECK((call) == (status) && strstr(ucl_last_error(), text))
/* The address of the variable `changed`, now a copy of `good` that differs in one field. */
#define CHANGED(field, value) (changed = good, changed.field = value, &changed)
/* For C++: the expression throws an `Exception` whose message contains `text`. */
#define THROWS(expression, Exception, text)                                                                            \
  try {                                                                                                                \
    (void)(expression), fail(__FILE__, __LINE__, "no exception from " #expression);                                    \
  } catch (const Exception &thrown) {                                                                                  \
    CHECK(strstr(thrown.what(), text));                                                                                \
  }

void register_case(const char *name, void (*run)(void), bool is_child);
/* Runs before each TEST, and not before a CHILD. */
void register_set_up(void (*run)(void));
__attribute__((noreturn)) void fail(const char *file, int line, const char *what);
bool check_and_go_on(bool holds, const char *file, int line, const char *what);
void skip_case(const char *reason);
/* Says what is being tried, for the report if it fails. */
__attribute__((format(printf, 1, 2))) void trying(const char *format, ...);

/* Runs a CHILD with settings such as "UCL_POOL=off", in which $PROGRAM is this program's path. Returns its exit code,
 * or 128 plus its signal. */
int run_child(const char *name, const char *settings);
/* What the last child printed. */
const char *child_output(void);

bool on_gpu(void);
/* Ends the program as skipped unless the back end is CUDA. */
void require_gpu(void);
ucl_pool_stats pool_stats(ucl_memory memory);
ucl_pool *device_pool(void);
/* False under a memory checker. Each block then comes from the driver, and is not uclmem's once it is freed. */
bool is_pooling(void);
/* Under it, CUDA's own calls wait for kernels that they would otherwise pass. */
bool is_under_compute_sanitizer(void);
/* Waits for the default stream with calls that do not report a bad index. */
void poll_default_stream(void);
/* A line of /proc/self/status, such as "VmRSS:" or "Threads:". */
size_t process_status(const char *field);

/* `usual`, scaled by the percentage in UCL_TEST_ROUNDS: down for memory checkers, up for a soak. */
size_t rounds(size_t usual);
/* False where UCL_TEST_ROUNDS asks for a short run, which leaves the largest inputs out. */
bool is_full_run(void);

/* Seeded anew for each case and thread. */
uint64_t random_bits(void);
void seed_random(uint64_t seed);
size_t random_below(size_t limit);
/* From 1 to `max`, with every order of magnitude equally likely. */
size_t random_size(size_t max);
void random_bytes(void *bytes, size_t count);

#ifdef __cplusplus
}
#endif
#endif
