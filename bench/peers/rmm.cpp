// RMM's pool as a peer.
#include "peers.h"

#include <rmm/mr/cuda_memory_resource.hpp>
#include <rmm/mr/pool_memory_resource.hpp>

static rmm::mr::pool_memory_resource &pool() {
  static auto *only = new rmm::mr::pool_memory_resource(rmm::mr::cuda_memory_resource(), size_t(1) << 30);
  return *only;
}

void *rmm_allocate(size_t bytes, cudaStream_t stream) { return pool().allocate(stream, bytes, 256); }

void rmm_free(void *block, size_t bytes, cudaStream_t stream) { pool().deallocate(stream, block, bytes, 256); }
