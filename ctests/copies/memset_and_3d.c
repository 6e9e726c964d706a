/* Memsets and 3D copies, against loops over a model. */
#include "buffer.h"

TEST(random_memsets) {
  for (size_t round = 0; round < rounds(800); round++) {
    const size_t word = (size_t)1 << random_below(5), width = word * random_size((round % 50 ? 2 * KIB : MIB) / word);
    const size_t height = round % 4 < 2 ? 1 : random_size(2 + 64 * KIB / width), pitch = width + word * random_below(3);
    const int value = (int)random_bits();
    buffer dst = buffer_new(random_place(pitch * height), pitch * height, word * random_below(16));
    trying("round %zu: %zu x %zu in %d", round, height, width, dst.where);
    OK(round % 4 == 0   ? ucl_memset(dst.data, value, width)
       : round % 4 == 1 ? ucl_memset_async(dst.data, value, width, NULL)
       : round % 4 == 2 ? ucl_memset_2d(dst.data, pitch, value, width, height)
                        : ucl_memset_2d_async(dst.data, pitch, value, width, height, NULL));
    /* The second half of the rounds has the kernels. */
    if (round % 2) OK(round == rounds(400) + 1 ? ucl_device_sync() : ucl_stream_sync(NULL));
    for (size_t row = 0; row < height; row++) memset(dst.model + row * pitch, value, width);
    buffer_finish(&dst);
  }
}

TEST(random_3d_copies) {
  for (size_t round = 0; round < rounds(600); round++) {
    // Large slices that are whole rows apart may go to the driver.
    const bool is_large = round % 7 == 1;
    const size_t word = (size_t)1 << random_below(5), width = word * random_size(40) + (is_large ? 1024 : 0);
    const size_t height = random_size(round % 50 ? 12 : 200) + (is_large ? 64 : 0);
    const size_t depth = is_large ? 2 + random_below(3) : random_size(round % 50 ? 12 : 40);
    size_t pitch[2], slice[2];
    for (int side = 0; side < 2; side++) {
      pitch[side] = width + word * random_below(3);
      slice[side] = pitch[side] * height + (is_large ? pitch[side] : word) * random_below(3);
    }
    const bool in_place = random_below(5) == 0;
    buffer dst = buffer_new(random_place(MIB), (slice[0] + slice[1]) * depth, word * random_below(16));
    buffer src = buffer_new(random_place(MIB), slice[1] * depth, word * random_below(16));
    const size_t shift = in_place ? random_below(slice[0] * depth) : 0;
    const char *from = (in_place ? dst.data : src.data) + shift;
    trying("round %zu: %zu x %zu x %zu to %d from %d, in place %d", round, depth, height, width, dst.where, src.where,
           in_place);
    OK(round % 2
           ? ucl_memcpy_3d_async(dst.data, pitch[0], slice[0], from, pitch[1], slice[1], width, height, depth, NULL)
           : ucl_memcpy_3d(dst.data, pitch[0], slice[0], from, pitch[1], slice[1], width, height, depth));
    if (round % 2) OK(ucl_stream_sync(NULL));
    char *read = malloc(slice[1] * depth);
    memcpy(read, (in_place ? dst.model : src.model) + shift, slice[1] * depth);
    for (size_t z = 0; z < depth; z++)
      for (size_t y = 0; y < height; y++)
        memcpy(dst.model + z * slice[0] + y * pitch[0], read + z * slice[1] + y * pitch[1], width);
    free(read), buffer_finish(&dst), buffer_finish(&src);
  }
}

TEST(bad_shapes_are_refused) {
  buffer dst = buffer_new(DEVICE, 64, 0), src = buffer_new(DEVICE, 64, 0);
  FAILS(ucl_memset(dst.data, 1, 1000), UCL_STATUS_OUT_OF_BOUNDS, "dst needs 1000 bytes");
  FAILS(ucl_memset_2d(dst.data, 3, 1, 4, 2), UCL_STATUS_INVALID_ARGUMENT, "pitch is 3");
  FAILS(ucl_memcpy_3d(dst.data, 3, 16, src.data, 4, 16, 4, 2, 2), UCL_STATUS_INVALID_ARGUMENT, "dst_pitch is 3");
  FAILS(ucl_memcpy_3d(dst.data, 4, 16, src.data, 4, 7, 4, 2, 2), UCL_STATUS_INVALID_ARGUMENT, "src_slice_pitch is 7");
  FAILS(ucl_memcpy_3d(dst.data, 4, 16, src.data, 4, 16, 4, 2, 99), UCL_STATUS_OUT_OF_BOUNDS, "dst needs");
  FAILS(ucl_memcpy_3d(dst.data, 4, 16, src.data, 4, 16, 4, 2, SIZE_MAX), UCL_STATUS_INVALID_ARGUMENT, "the limit is");
  OK(ucl_memcpy_3d(NULL, 0, 0, NULL, 0, 0, 4, 2, 0));
  buffer_finish(&dst), buffer_finish(&src);
}
