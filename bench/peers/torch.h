// PyTorch on memory and streams that are not its own.
#pragma once
#include <ATen/Context.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>
#include <c10/cuda/CUDAStream.h>

inline void start_torch() {
  [[maybe_unused]] static const bool started = (at::globalContext().lazyInitDevice(at::kCUDA), true);
}

inline void use_stream(cudaStream_t stream) {
  start_torch();
  c10::cuda::setCurrentCUDAStream(c10::cuda::getStreamFromExternal(stream, 0));
}

inline at::Tensor borrow(const void *data, at::ScalarType type, at::IntArrayRef sizes, at::IntArrayRef strides) {
  const at::Device device(at::kCUDA, 0);
  return at::from_blob(const_cast<void *>(data), sizes, strides, nullptr, at::dtype(type).device(device), device);
}
