// Kernels read images and the bound range through their texture objects.
#include "gpu.cuh"

static __global__ void read_ints(int *out, cudaTextureObject_t texture, int offset) {
  out[threadIdx.x] = tex1Dfetch<int>(texture, offset + threadIdx.x);
}

template <class Texel> __global__ void read_image(Texel *out, cudaTextureObject_t texture) {
  out[blockIdx.x * blockDim.x + threadIdx.x] = tex2D<Texel>(texture, threadIdx.x, blockIdx.x);
}

TEST(the_bound_range_is_read_at_its_offset_and_outlives_unbinding) {
  const cudaStream_t stream = new_stream();
  for (size_t misalignment : {0, 8, 504}) {
    buffer ints = buffer_new(DEVICE, 4000, misalignment), out = buffer_new(DEVICE, 4000, 0);
    uint64_t texture;
    size_t offset;
    texture_bind_d(out.data, 4000);
    OK(ucl_texture_get(&texture, &offset));
    texture_bind_d(ints.data, 4000);
    OK(ucl_texture_get(&texture, &offset));
    keep_busy(stream);
    read_ints<<<1, 1000, 0, stream>>>(reinterpret_cast<int *>(out.data), texture, int(offset));
    texture_unbind_d();
    CUDA(cudaStreamSynchronize(stream));
    memcpy(out.model, ints.model, 4000);
    buffer_finish(&out), buffer_finish(&ints);
  }
}

TEST(a_range_too_long_for_the_hardware_is_reported_when_fetched) {
  char *huge;
  uint64_t texture;
  size_t offset;
  OK(ucl_device_alloc(reinterpret_cast<void **>(&huge), 9 * GIB));
  texture_bind_d(huge, 9 * GIB);
  FAILS(ucl_texture_get(&texture, &offset), UCL_STATUS_UNSUPPORTED, "limit");
  texture_unbind_d();
  OK(ucl_device_free(huge));
}

template <class Texel> void check_image(ucl_type type, size_t channels) {
  constexpr size_t WIDTH = 77, HEIGHT = 31, ROW = WIDTH * sizeof(Texel);
  buffer in = buffer_new(PINNED, ROW * HEIGHT, 0), out = buffer_new(DEVICE, ROW * HEIGHT, 0);
  // Normal numbers, if they are read as floats.
  for (size_t i = 3; i < in.bytes; i += 4) in.model[i] = 0x41;
  buffer_store(&in);
  ucl_image *image;
  uint64_t texture;
  OK(ucl_image_alloc(&image, type, channels, WIDTH, HEIGHT));
  const ucl_region to = {image, 0, 0, nullptr, 0}, from = {nullptr, 0, 0, in.data, ROW};
  OK(ucl_image_copy(&to, &from, ROW, HEIGHT));
  OK(ucl_image_texture(image, &texture));
  read_image<<<HEIGHT, WIDTH>>>(reinterpret_cast<Texel *>(out.data), texture);
  OK(ucl_image_free(image));
  memcpy(out.model, in.model, in.bytes);
  buffer_finish(&out), buffer_finish(&in);
}

TEST(a_kernel_reads_an_image) {
  check_image<float>(UCL_TYPE_F32, 1);
  check_image<float4>(UCL_TYPE_F32, 4);
  check_image<uchar4>(UCL_TYPE_U8, 4);
  check_image<short2>(UCL_TYPE_I16, 2);
}
