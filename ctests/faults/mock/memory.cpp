// Memory, arrays and textures, all on the host, and the copies between them.
#include "driver.hpp"

#include <algorithm>
#include <cstring>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// These bypass mmap, which the program interposes.
int allocate(Handle *address, size_t bytes, mock_resource type) {
  const long start = syscall(SYS_mmap, nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
  return start == -1 ? OUT_OF_MEMORY : (*address = create(type, start, bytes), SUCCESS);
}

// The range stays reserved, so that no later block hides a second release, and any use of it crashes.
int deallocate(const Call &call, Handle address, mock_resource type) {
  const size_t bytes = live(address, type).bytes;
  if (!call.fault) syscall(SYS_mmap, address, bytes, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
  return release(call, address, type);
}

std::pair<const Handle, Resource> *overlapping(Handle address, size_t bytes) {
  const auto above = resources.lower_bound(address + bytes);
  if (above == resources.begin()) return nullptr;
  auto &below = *std::prev(above);
  return below.first + below.second.bytes > address ? &below : nullptr;
}

namespace {

enum { HOST = 1, DEVICE = 2, ARRAY = 3 };

// A range lies in one piece of the driver's memory, or in none.
char *checked(Handle address, size_t bytes) {
  const auto *memory = overlapping(address, bytes);
  REQUIRE(!memory || (memory->first <= address && address + bytes <= memory->first + memory->second.bytes));
  return reinterpret_cast<char *>(address);
}

int copy(Handle target, Handle source, size_t bytes, Handle stream) {
  return context_of(stream), std::memcpy(checked(target, bytes), checked(source, bytes), bytes), SUCCESS;
}

template <class T> int fill(Handle target, T value, size_t count, Handle stream) {
  REQUIRE(overlapping(target, 1));
  return context_of(stream), std::fill_n(reinterpret_cast<T *>(checked(target, count * sizeof(T))), count, value),
         SUCCESS;
}

// Half of a CUDA_MEMCPY2D.
struct Corner {
  size_t x_bytes, y;
  int type;
  Handle host, device, array;
  size_t pitch;

  Handle row(size_t number) const {
    if (type == ARRAY) return array + (y + number) * live(array, MOCK_ARRAY).row_bytes + x_bytes;
    return (type == HOST ? host : device) + (y + number) * pitch + x_bytes;
  }
};

// Half of a CUDA_MEMCPY3D, in linear memory and without offsets.
struct BoxCorner {
  size_t offsets[4];
  int type;
  Handle host, device, array, reserved;
  size_t pitch, height;

  Handle row(size_t slice, size_t number) const {
    return (type == HOST ? host : device) + (slice * height + number) * pitch;
  }
};

} // namespace

struct Box {
  BoxCorner source, target;
  size_t row_bytes, rows, slices;
};

struct Rectangle {
  Corner source, target;
  size_t row_bytes, rows;
};

struct ArrayShape {
  size_t width, height;
  int format;
  unsigned channels;
};

// The start of a CUDA_RESOURCE_DESC.
struct Texels {
  int type;
  Handle array_or_address;
};

ENTRY(CALL_CREATE, cuMemAlloc_v2, Handle *address, size_t bytes) {
  BEGIN(cuMemAlloc_v2);
  return allocate(address, bytes, MOCK_DEVICE_MEMORY);
}

ENTRY(CALL_RELEASE, cuMemFree_v2, Handle address) {
  return deallocate(Call(entry_cuMemFree_v2), address, MOCK_DEVICE_MEMORY);
}

ENTRY(CALL_CREATE, cuMemHostAlloc, Handle *address, size_t bytes, unsigned) {
  BEGIN(cuMemHostAlloc);
  return allocate(address, bytes, MOCK_HOST_MEMORY);
}

ENTRY(CALL_RELEASE, cuMemFreeHost, Handle address) {
  return deallocate(Call(entry_cuMemFreeHost), address, MOCK_HOST_MEMORY);
}

ENTRY(CALL_CREATE, cuMemHostRegister_v2, Handle address, size_t bytes, unsigned) {
  BEGIN(cuMemHostRegister_v2);
  REQUIRE(!overlapping(address, bytes));
  return create(MOCK_REGISTRATION, address, bytes), SUCCESS;
}

ENTRY(CALL_RELEASE, cuMemHostUnregister, Handle address) {
  return release(Call(entry_cuMemHostUnregister), address, MOCK_REGISTRATION);
}

void mock_before_munmap(const void *address, size_t bytes) {
  const bool is_still_the_drivers = overlapping(Handle(address), bytes);
  REQUIRE(!is_still_the_drivers);
}

ENTRY(CALL_QUERY, cuMemHostGetDevicePointer_v2, Handle *mapped, Handle address, unsigned) {
  BEGIN(cuMemHostGetDevicePointer_v2);
  REQUIRE(overlapping(address, 1));
  return *mapped = address, SUCCESS;
}

ENTRY(CALL_QUERY, cuPointerGetAttributes, unsigned count, const int *attributes, uint64_t **values, Handle address) {
  BEGIN(cuPointerGetAttributes);
  enum { CONTEXT = 1, MEMORY_TYPE = 2, BUFFER_ID = 7, IS_MANAGED = 8, ORDINAL = 9, START = 11, SIZE = 12 };
  std::map<int, uint64_t> known;
  if (const auto *found = overlapping(address, 1)) {
    const auto &[start, memory] = *found;
    known = {{CONTEXT, memory.context},
             {MEMORY_TYPE, memory.type == MOCK_DEVICE_MEMORY || memory.type == MOCK_ADDRESSES ? DEVICE : HOST},
             {BUFFER_ID, memory.id},
             {IS_MANAGED, 0},
             {ORDINAL, live(memory.context, MOCK_CONTEXT).device},
             {START, start},
             {SIZE, memory.bytes}};
  }
  for (unsigned i = 0; i < count; i++) *values[i] = known[attributes[i]];
  return SUCCESS;
}

// Only asked for the device pointer. Every context has peer access.
ENTRY(CALL_QUERY, cuPointerGetAttribute, Handle *mapped, int, Handle address) {
  BEGIN(cuPointerGetAttribute);
  return overlapping(address, 1) ? (*mapped = address, SUCCESS) : INVALID_VALUE;
}

ENTRY(CALL_COPY, cuMemcpy, Handle target, Handle source, size_t bytes) {
  BEGIN(cuMemcpy);
  return copy(target, source, bytes, 0);
}

ENTRY(CALL_COPY, cuMemcpy_ptds, Handle target, Handle source, size_t bytes) {
  BEGIN(cuMemcpy_ptds);
  return copy(target, source, bytes, 0);
}

ENTRY(CALL_COPY, cuMemcpyAsync, Handle target, Handle source, size_t bytes, Handle stream) {
  BEGIN(cuMemcpyAsync);
  return copy(target, source, bytes, stream);
}

ENTRY(CALL_COPY, cuMemcpy2DAsync_v2, const Rectangle *rectangle, Handle stream) {
  BEGIN(cuMemcpy2DAsync_v2);
  for (size_t row = 0; row < rectangle->rows; row++)
    copy(rectangle->target.row(row), rectangle->source.row(row), rectangle->row_bytes, stream);
  return SUCCESS;
}

ENTRY(CALL_COPY, cuMemcpy3DAsync_v2, const Box *box, Handle stream) {
  BEGIN(cuMemcpy3DAsync_v2);
  for (size_t slice = 0; slice < box->slices; slice++)
    for (size_t row = 0; row < box->rows; row++)
      copy(box->target.row(slice, row), box->source.row(slice, row), box->row_bytes, stream);
  return SUCCESS;
}

ENTRY(CALL_LAUNCH, cuMemsetD8Async, Handle target, uint8_t value, size_t count, Handle stream) {
  BEGIN(cuMemsetD8Async);
  return fill(target, value, count, stream);
}

ENTRY(CALL_COPY, cuMemsetD2D8Async, Handle target, size_t pitch, uint8_t value, size_t width, size_t rows,
      Handle stream) {
  BEGIN(cuMemsetD2D8Async);
  for (size_t row = 0; row < rows; row++) fill(target + row * pitch, value, width, stream);
  return SUCCESS;
}

ENTRY(CALL_LAUNCH, cuMemsetD32Async, Handle target, uint32_t value, size_t count, Handle stream) {
  BEGIN(cuMemsetD32Async);
  return fill(target, value, count, stream);
}

// Each row has room for the widest format.
ENTRY(CALL_CREATE, cuArrayCreate_v2, Handle *array, const ArrayShape *shape) {
  BEGIN(cuArrayCreate_v2);
  const size_t row_bytes = shape->width * shape->channels * sizeof(float);
  const int result = allocate(array, row_bytes * shape->height, MOCK_ARRAY);
  if (result == SUCCESS) live(*array, MOCK_ARRAY).row_bytes = row_bytes;
  return result;
}

ENTRY(CALL_RELEASE, cuArrayDestroy, Handle array) { return deallocate(Call(entry_cuArrayDestroy), array, MOCK_ARRAY); }

ENTRY(CALL_QUERY, cuDeviceGetTexture1DLinearMaxWidth, size_t *width, int, unsigned, int) {
  BEGIN(cuDeviceGetTexture1DLinearMaxWidth);
  return *width = size_t(1) << 28, SUCCESS;
}

ENTRY(CALL_CREATE, cuTexObjectCreate, Handle *texture, const Texels *texels, const void *, const void *) {
  BEGIN(cuTexObjectCreate);
  const auto *memory = overlapping(texels->array_or_address, 1);
  REQUIRE(memory && memory->second.context == current_context());
  return *texture = create(MOCK_TEXTURE), SUCCESS;
}

// Texture objects are numbered within their context.
ENTRY(CALL_RELEASE, cuTexObjectDestroy, Handle texture) {
  const Call call(entry_cuTexObjectDestroy);
  REQUIRE(live(texture, MOCK_TEXTURE).context == current_context());
  return release(call, texture, MOCK_TEXTURE);
}
