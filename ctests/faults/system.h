/* The system calls that these programs interpose: mmap, which the mock may fail, and the look for a GPU's device node.
 */
#ifndef UCLMEM_CTESTS_SYSTEM_H
#define UCLMEM_CTESTS_SYSTEM_H

#include <stddef.h>

/* What uclmem has mapped and not unmapped. The C library and the mock do not go through mmap's symbol. */
size_t mapped_bytes(void);

#endif
