// For tests that use CUDA beside uclmem, as a real program does. Including it makes a program skip without a GPU.
#pragma once
#include "buffer.h"

#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>

#define CUDA(call) CHECK(int(call) == 0)

// Calls a driver function without linking the driver, which machines without a GPU lack.
#define DRIVER_NAME(function) #function
#define DRIVER(function, ...)                                                                                          \
  CUDA(reinterpret_cast<decltype(&function)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), DRIVER_NAME(function)))(          \
      __VA_ARGS__))

// Waiting for a gate that is never opened fails after this long, rather than hanging.
constexpr long long GATE_CYCLES = 20'000'000'000;

static __global__ void wait_at_gate(volatile int *open) {
  for (const long long start = clock64(); !*open;)
    if (clock64() - start > GATE_CYCLES) __trap();
}

static __global__ void fill_bytes(char *bytes, size_t count, char value) {
  for (size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x; i < count; i += size_t(gridDim.x) * blockDim.x)
    bytes[i] = value;
}

static __global__ void delay(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

inline void fill_on(cudaStream_t stream, void *bytes, size_t count, char value) {
  fill_bytes<<<64, 256, 0, stream>>>(static_cast<char *>(bytes), count, value);
  CUDA(cudaGetLastError());
}

// Keeps a stream busy for some tens of milliseconds.
inline void keep_busy(cudaStream_t stream) { delay<<<1, 1, 0, stream>>>(60'000'000); }

inline cudaStream_t new_stream() {
  cudaStream_t stream;
  CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

// Holds a stream's later work back until it is opened. A kernel's first launch may wait for the device, so anything
// that is launched while a gate is shut must have run before.
class Gate {
  volatile int *open_;

public:
  explicit Gate(cudaStream_t stream) {
    CUDA(cudaMallocHost(const_cast<int **>(&open_), sizeof(int)));
    *open_ = 0;
    fill_on(stream, nullptr, 0, 0);
    wait_at_gate<<<1, 1, 0, stream>>>(open_);
  }
  void open() { *open_ = 1; }
};

inline bool holds_only(const void *bytes, size_t count, char value) {
  char *seen = static_cast<char *>(malloc(count));
  CUDA(cudaMemcpy(seen, bytes, count, cudaMemcpyDefault));
  const bool uniform = seen[0] == value && memcmp(seen, seen + 1, count - 1) == 0;
  free(seen);
  return uniform;
}

TEST(there_is_a_gpu) {
  require_gpu();
  CUDA(cudaFree(nullptr));
}
