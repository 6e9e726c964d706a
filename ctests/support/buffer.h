/* Memory of any kind, filled with random bytes between guard bands, and a host model of what it should hold. */
#ifndef UCLMEM_CTESTS_BUFFER_H
#define UCLMEM_CTESTS_BUFFER_H

#include "check.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { DEVICE, PINNED, PAGEABLE, MALLOCED, WRITE_COMBINED, PLACES } place;

typedef struct {
  place where;
  size_t bytes;
  /* What the library is given, and what the test updates by hand. */
  char *data, *model;
  /* The guard band before `data`, which includes its misalignment. */
  size_t lead;
} buffer;

/* Mostly the device; write-combined memory, which is slow to read, only for small sizes. */
place random_place(size_t bytes);
/* For a place that ucl_host_alloc serves. */
ucl_host_kind host_kind(place where);
buffer buffer_new(place where, size_t bytes, size_t misalignment);
buffer buffer_of(place where, const void *contents, size_t bytes);
/* Copies the model over the data. */
void buffer_store(const buffer *b);
/* Whether the data and its guard bands equal the model, once the default stream has got here. */
bool buffer_matches(const buffer *b);
/* Checks that it matches, then frees it. */
void buffer_finish(buffer *b);

#ifdef __cplusplus
}
#endif
#endif
