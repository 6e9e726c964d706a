// 1D and 2D copies, zeroing and images.
#include "arena.h"

#include <cuda.h>

namespace {

struct Side {
  Place place;
  size_t pitch = 0, offset = 0;

  size_t span(size_t row_bytes, size_t rows) const { return (rows - 1) * pitch + row_bytes; }
  bool fits(size_t row_bytes, size_t rows) const { return span(row_bytes, rows) + 8 * KIB < arena_bytes(place); }
  std::string text() const {
    return place_name(place) + (pitch ? " pitch " + std::to_string(pitch) : "") +
           (offset ? " +" + std::to_string(offset) : "");
  }
};

bool can_run(const Case &job, Side to, Side from, size_t row_bytes, size_t rows) {
  const bool has_places = on_gpu() || (to.place == Device && from.place == Device);
  return has_places && to.fits(row_bytes, rows) && from.fits(row_bytes, rows) && wanted(job);
}

CUdeviceptr address(const void *pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

// What a call must ask the driver about a pointer that is not uclmem's, and about its stream.
void look_up(const void *pointer) {
  static const auto attributes = FIND(cuPointerGetAttributes);
  static const auto is_capturing = FIND(cuStreamIsCapturing);
  CUpointer_attribute name = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  CUmemorytype type;
  void *place = &type;
  CUstreamCaptureStatus status;
  OK(attributes(1, &name, &place, address(pointer))), OK(is_capturing(stream(), &status));
}

void copy_1d(const std::string &group, Side to, Side from, size_t bytes) {
  Case job{group, size_text(bytes) + " from " + from.text() + " to " + to.text()};
  if (!can_run(job, to, from, bytes, 1)) return;
  const Rotation dst = targets(to.place, bytes, to.offset), src = sources(from.place, bytes, from.offset);
  job.add(Ours, "uclmem", [=](size_t n) { OK(ucl_memcpy_async(dst[n], src[n], bytes, stream())); });
  if (on_gpu())
    job.add(Peer, "cuMemcpyAsync",
            [=, copy = FIND(cuMemcpyAsync)](size_t n) { OK(copy(address(dst[n]), address(src[n]), bytes, stream())); });
  else
    job.add(Peer, "memcpy", [=](size_t n) { memcpy(dst[n], src[n], bytes); });
  if (from.place == Pageable && bytes < 512 * KIB)
    job.add(Ceiling, "look-ups, then cuMemcpyAsync", [=, copy = FIND(cuMemcpyAsync)](size_t n) {
      look_up(src[n]), OK(copy(address(dst[n]), address(src[n]), bytes, stream()));
    });
  else if (to.place == Pageable || from.place == Pageable)
    add_plain_copy(job, to.place, from.place, bytes);
  expect_rows(job, 1, bytes, [=](size_t) { return dst[0]; }, [=](size_t) { return src[0]; });
  measure(job);
}

void zero(Side to, size_t row_bytes, size_t rows) {
  Case job{rows == 1 ? "zero" : "2D zero", std::to_string(rows) + " x " + size_text(row_bytes) + " on " + to.text()};
  if (!can_run(job, to, to, row_bytes, rows)) return;
  const Rotation dst = targets(Device, to.span(row_bytes, rows), to.offset);
  job.add(Ours, "uclmem", [=](size_t n) {
    OK(rows == 1 ? ucl_zero_async(dst[n], row_bytes, stream())
                 : ucl_zero_2d_async(dst[n], to.pitch, row_bytes, rows, stream()));
  });
  if (on_gpu())
    job.add(Peer, "cuMemset", [=, flat = FIND(cuMemsetD8Async), pitched = FIND(cuMemsetD2D8Async)](size_t n) {
      OK(rows == 1 ? flat(address(dst[n]), 0, row_bytes, stream())
                   : pitched(address(dst[n]), to.pitch, 0, row_bytes, rows, stream()));
    });
  else
    job.add(Peer, "memset", [=](size_t n) {
      char *const first = dst[n];
      for (size_t y = 0; y < rows; y++) memset(first + y * to.pitch, 0, row_bytes);
    });
  expect_rows(job, rows, row_bytes, [=](size_t y) { return dst[0] + y * to.pitch; }, nullptr);
  measure(job);
}

void copy_2d(const std::string &group, Side to, Side from, size_t row_bytes, size_t bytes) {
  const size_t rows = std::max<size_t>(bytes / row_bytes, 2);
  Case job{group, std::to_string(rows) + " x " + size_text(row_bytes) + " from " + from.text() + " to " + to.text()};
  if (!can_run(job, to, from, row_bytes, rows)) return;
  const Rotation dst = targets(to.place, to.span(row_bytes, rows), to.offset);
  const Rotation src = sources(from.place, from.span(row_bytes, rows), from.offset);
  job.add(Ours, "uclmem",
          [=](size_t n) { OK(ucl_memcpy_2d_async(dst[n], to.pitch, src[n], from.pitch, row_bytes, rows, stream())); });
  if (on_gpu())
    job.add(Peer, "cuMemcpy2DAsync", [=, copy = FIND(cuMemcpy2DAsync)](size_t n) {
      CUDA_MEMCPY2D shape{};
      shape.dstMemoryType = to.place == Device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
      shape.srcMemoryType = from.place == Device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
      shape.dstDevice = address(shape.dstHost = dst[n]), shape.dstPitch = to.pitch;
      shape.srcDevice = address(shape.srcHost = src[n]), shape.srcPitch = from.pitch;
      shape.WidthInBytes = row_bytes, shape.Height = rows;
      OK(copy(&shape, stream()));
    });
  else
    job.add(Peer, "memcpy loop", [=](size_t n) {
      char *const first = dst[n], *const source = src[n];
      for (size_t y = 0; y < rows; y++) memcpy(first + y * to.pitch, source + y * from.pitch, row_bytes);
    });
  add_plain_copy(job, to.place, from.place, rows * row_bytes);
  expect_rows(
      job, rows, row_bytes, [=](size_t y) { return dst[0] + y * to.pitch; },
      [=](size_t y) { return src[0] + y * from.pitch; });
  measure(job);
}

// Into an image and out again.
void image_round_trip(Place place, size_t side) {
  Case job{"image", std::to_string(side) + " floats square from and to " + place_name(place)};
  if (!on_gpu() || !wanted(job)) return;
  const size_t pitch = 4 * side;
  const Rotation dst = targets(place, pitch * side), src = sources(place, pitch * side);
  ucl_image *image;
  cudaArray_t array;
  const cudaChannelFormatDesc format = {32, 0, 0, 0, cudaChannelFormatKindFloat};
  OK(ucl_image_alloc(&image, UCL_TYPE_F32, 1, side, side)), OK(cudaMallocArray(&array, &format, side, side));
  job.add(Ours, "uclmem", [=](size_t n) {
    const ucl_region whole = {image, 0, 0, nullptr, 0};
    const ucl_region from = {nullptr, 0, 0, src[n], pitch}, to = {nullptr, 0, 0, dst[n], pitch};
    OK(ucl_image_copy_async(&whole, &from, pitch, side, stream()));
    OK(ucl_image_copy_async(&to, &whole, pitch, side, stream()));
  });
  job.add(Peer, "cudaMemcpy2D", [=](size_t n) {
    OK(cudaMemcpy2DToArrayAsync(array, 0, 0, src[n], pitch, pitch, side, cudaMemcpyDefault, stream()));
    OK(cudaMemcpy2DFromArrayAsync(dst[n], pitch, array, 0, 0, pitch, side, cudaMemcpyDefault, stream()));
  });
  expect_rows(job, 1, pitch * side, [=](size_t) { return dst[0]; }, [=](size_t) { return src[0]; });
  measure(job);
  OK(ucl_image_free(image)), OK(cudaFreeArray(array));
}

// The smallest multiple of `unit` that leaves a gap after the row.
size_t padded(size_t row_bytes, size_t unit) { return (row_bytes / unit + 1) * unit; }

void both_ways(const std::string &group, Side host, Side device, size_t row_bytes, size_t bytes) {
  copy_2d(group, device, host, row_bytes, bytes), copy_2d(group, host, device, row_bytes, bytes);
}

void fixed() {
  for (const size_t bytes : {size_t(64), 64 * KIB, 4 * MIB, 32 * MIB, 256 * MIB}) {
    copy_1d("1D copy", {Device}, {Device}, bytes);
    copy_1d("1D copy", {Device}, {Pinned}, bytes), copy_1d("1D copy", {Pinned}, {Device}, bytes);
    zero({Device}, bytes, 1);
  }
  for (const size_t bytes : {size_t(64), 4 * KIB, 16 * KIB, 64 * KIB, 256 * KIB, 384 * KIB, 512 * KIB, MIB, 2 * MIB,
                             4 * MIB, 16 * MIB, 128 * MIB, 512 * MIB}) {
    const char *group = bytes < 4 * MIB ? "pageable copy, small" : "pageable copy";
    copy_1d(group, {Device}, {Pageable}, bytes), copy_1d(group, {Pageable}, {Device}, bytes);
  }
  for (const size_t row : {12, 16, 100, 256, 1000, 4096, 65536}) {
    copy_2d("2D device copy, 16 MiB", {Device, row}, {Device, padded(row, row < 256 ? 16 : 512)}, row, 16 * MIB);
    zero({Device, padded(row, 16)}, row, 16 * MIB / row);
  }
  for (const size_t row : {1001, 4268, 210126}) zero({Device, row + 8}, row, 128 * MIB / row);
  for (const size_t row : {256, 1000, 1001, 4096, 65536})
    copy_2d("2D device copy, 1 GiB", {Device, row}, {Device, padded(row, 256)}, row, GIB);
  for (const size_t row : {12, 16})
    for (const Place host : {Pinned, Pageable}) {
      both_ways("2D host copy, narrow", {host, row}, {Device, padded(row, 16)}, row, 16 * MIB);
      both_ways("2D host copy, narrow", {host, padded(row, 16)}, {Device, row}, row, 16 * MIB);
    }
  for (const size_t row : {1, 2, 4, 8, 100, 1000, 4096, 65536})
    both_ways("2D host copy, dense pinned", {Pinned, row}, {Device, padded(row, 16)}, row, 16 * MIB);
  for (const Place place : {Device, Pinned, Pageable}) image_round_trip(place, 64), image_round_trip(place, 2048);
}

void random_case() {
  const size_t unit = size_t(1) << random_below(3) * 2, row = (random_size(1, 256 * KIB) + unit - 1) / unit * unit;
  const auto side = [&](Place place, bool is_2d) {
    const size_t pitch = random_below(3) ? row + unit * random_size(1, 1 + row / unit) : row;
    return Side{place, is_2d ? pitch : 0, random_below(2) * unit * random_below(16)};
  };
  const Place other = on_gpu() ? Place(random_below(3)) : Device;
  const auto [to, from] = random_below(2) ? std::pair{Device, other} : std::pair{other, Device};
  // A case that runs draws numbers too, so all shapes are drawn first.
  const Side sides[] = {side(to, false), side(from, false), side(to, true), side(from, true), side(Device, true)};
  const size_t flat_bytes = random_size(1, other == Device ? 4 * GIB : 256 * MIB);
  // The driver takes seconds for more narrow rows than this.
  const size_t bytes = random_size(row, std::min(row << 20, other == Device ? GIB : 64 * MIB));
  copy_1d("1D copy", sides[0], sides[1], flat_bytes);
  copy_2d(other == Device ? "2D device copy" : "2D host copy", sides[2], sides[3], row, bytes);
  if (other == Device) zero(sides[4], row, bytes / row);
}

const Family family(fixed, random_case);

} // namespace
