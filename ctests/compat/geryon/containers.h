// Containers that use nvd_memory.h the way Geryon's do: views until allocated, and freed by their destructors.
#pragma once
#include <uclmem/compat/nvd_memory.h>

namespace ucl_cudadr {

template <class T, class Pointer, int Memory> struct Container {
  typedef T data_type;
  enum { MEM_TYPE = Memory };
  // A view's pointer can be anything.
  Pointer array = (Pointer)0xBAD0;
  UCL_MEMOPT memory_kind = UCL_VIEW;
  command_queue queue = nullptr;
  size_t width = 0;

  Container() = default;
  Container(const Container &) = delete;
  UCL_MEMOPT kind() const { return memory_kind; }
  command_queue &cq() { return queue; }
  size_t cols() const { return width; }
  size_t row_bytes() const { return width * sizeof(T); }

  int own(int result, UCL_MEMOPT new_kind) {
    if (result == UCL_SUCCESS) memory_kind = new_kind;
    return result;
  }
};

template <class T> struct HostVector : Container<T, T *, 1> {
  ~HostVector() { _host_free(*this); }
  T *begin() const { return this->array; }
  T **host_ptr() { return &this->array; }

  template <class Owner> int alloc(size_t count, Owner &owner, UCL_MEMOPT kind = UCL_READ_WRITE) {
    return this->own(_host_alloc(*this, owner, count * sizeof(T), kind, UCL_NOT_SPECIFIED), kind);
  }
};

template <class T> struct DeviceMatrix : Container<T, device_ptr, 0> {
  size_t pitch = 0;

  ~DeviceMatrix() { _device_free(*this); }
  device_ptr &cbegin() { return this->array; }
  const device_ptr &cbegin() const { return this->array; }

  template <class Owner> int alloc(size_t count, Owner &owner) {
    return this->own(_device_alloc(*this, owner, count * sizeof(T), UCL_READ_WRITE), UCL_READ_WRITE);
  }
  template <class Owner> int alloc(size_t rows, size_t count, Owner &owner) {
    return this->own(_device_alloc(*this, owner, rows, count, pitch, UCL_READ_WRITE), UCL_READ_WRITE);
  }
};

template <class T> struct Image : Container<T, image_ptr, 2> {
  Image(size_t rows, size_t count, UCL_Device &device) {
    this->width = count;
    _device_image_alloc(*this, device, rows, count);
  }
  ~Image() { _device_image_free(*this); }
  image_ptr &cbegin() { return this->array; }
  const image_ptr &cbegin() const { return this->array; }
};

} // namespace ucl_cudadr
