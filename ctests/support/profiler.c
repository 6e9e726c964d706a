/* Attaches to NVTX as a profiler does, and prints each range as <name>. The numbers are those of NVTX's ABI. */
#include <stddef.h>
#include <stdio.h>

enum { CALLBACK_TABLE = 1, CORE_MODULE = 1, RANGE_PUSH_A = 9, RANGE_POP = 11 };

typedef void (*function)(void);

typedef struct {
  size_t size;
  int (*get_slots)(int module, function ***slots, unsigned *count);
} callback_table;

static int push(const char *name) { return printf("<%s", name); }
static int pop(void) { return printf(">"); }

int InitializeInjectionNvtx2(const callback_table *(*get_table)(unsigned)) {
  function **slots;
  unsigned count;
  if (!get_table(CALLBACK_TABLE)->get_slots(CORE_MODULE, &slots, &count)) return 0;
  *slots[RANGE_PUSH_A] = (function)push;
  *slots[RANGE_POP] = (function)pop;
  return 1;
}
