#include "buffer.h"

enum { GUARD = 512 };

static size_t total(const buffer *b) { return b->lead + b->bytes + GUARD; }

place random_place(size_t bytes) {
  return random_below(2) ? DEVICE : (place)(PINNED + random_below(bytes < 16 * KIB ? 4 : 3));
}

ucl_host_kind host_kind(place where) {
  static const ucl_host_kind kinds[PLACES] = {
      [PINNED] = UCL_HOST_PINNED, [PAGEABLE] = UCL_HOST_PAGEABLE, [WRITE_COMBINED] = UCL_HOST_WRITE_COMBINED};
  return kinds[where];
}

buffer buffer_new(place where, size_t bytes, size_t misalignment) {
  buffer b = {where, bytes, NULL, NULL, GUARD + misalignment};
  void *base, *model = malloc(total(&b));
  if (where == DEVICE)
    OK(ucl_device_alloc(&base, total(&b)));
  else if (where == MALLOCED)
    base = malloc(total(&b));
  else
    OK(ucl_host_alloc(&base, total(&b), host_kind(where)));
  CHECK(base && model);
  random_bytes(model, total(&b));
  b.data = (char *)base + b.lead;
  b.model = (char *)model + b.lead;
  buffer_store(&b);
  return b;
}

buffer buffer_of(place where, const void *contents, size_t bytes) {
  const buffer b = buffer_new(where, bytes, 0);
  memcpy(b.model, contents, bytes);
  buffer_store(&b);
  return b;
}

void buffer_store(const buffer *b) {
  if (b->where != DEVICE) {
    memcpy(b->data - b->lead, b->model - b->lead, total(b));
    return;
  }
  OK(ucl_memcpy(b->data - b->lead, b->model - b->lead, total(b)));
  OK(ucl_stream_sync(NULL));
}

bool buffer_matches(const buffer *b) {
  if (b->where != DEVICE) return memcmp(b->data - b->lead, b->model - b->lead, total(b)) == 0;
  char *seen = malloc(total(b));
  CHECK(seen);
  memset(seen, 0xA5, total(b));
  OK(ucl_memcpy(seen, b->data - b->lead, total(b)));
  const bool equal = memcmp(seen, b->model - b->lead, total(b)) == 0;
  free(seen);
  return equal;
}

void buffer_finish(buffer *b) {
  CHECK(buffer_matches(b));
  if (b->where == MALLOCED)
    free(b->data - b->lead);
  else
    OK(b->where == DEVICE ? ucl_device_free(b->data - b->lead) : ucl_host_free(b->data - b->lead));
  free(b->model - b->lead);
}
