// Memory that crosses uclmem's boundary: others' memory in our calls, and ours in another process.
#include "gpu.cuh"

#include <string>
#include <vector>

constexpr size_t BYTES = 4 * MIB;

static void check_usable(const char *name, void *memory) {
  char *foreign = static_cast<char *>(memory);
  for (place where : {DEVICE, PINNED, MALLOCED}) {
    trying("%s with %d", name, where);
    buffer in = buffer_new(where, BYTES, 0), out = buffer_new(where, BYTES, 0);
    const int32_t reversed[] = {3, 2, 1, 0};
    const ucl_blocks blocks = {BYTES / 4, 4, nullptr, 0, reversed, 4, UCL_TYPE_I32, 0};
    OK(ucl_memcpy(foreign, in.data, BYTES));
    OK(ucl_memcpy(foreign + BYTES / 2 - 50, in.data + BYTES / 2 - 50, 100));
    OK(ucl_zero_2d(foreign, 1024, 3, BYTES / 1024));
    ucl_plan *plan;
    OK(ucl_plan_blocks(&plan, &blocks)), OK(ucl_plan_run(out.data, foreign, plan)), OK(ucl_plan_destroy(plan));
    const int32_t in_order[] = {0, 1, 2, 3};
    OK(_CopyBlocksSelected(foreign, BYTES / 4, reversed, 4, out.data, in_order, nullptr, 0));
    OK(ucl_copy_blocks(out.data, foreign, &blocks));
    for (size_t i = 0; i < BYTES; i++) out.model[i] = i % 1024 < 3 ? 0 : in.model[(3 - i / MIB) * MIB + i % MIB];
    buffer_finish(&in), buffer_finish(&out);
  }
}

TEST(the_runtimes_allocations) {
  void *memory;
  CUDA(cudaMalloc(&memory, BYTES)), check_usable("cudaMalloc", memory);
  FAILS(ucl_device_free(memory), UCL_STATUS_INVALID_POINTER, "not from uclmem");
  CUDA(cudaMallocAsync(&memory, BYTES, nullptr)), check_usable("cudaMallocAsync", memory);
  CUDA(cudaMallocManaged(&memory, BYTES)), check_usable("cudaMallocManaged", memory);
  CUDA(cudaMallocHost(&memory, BYTES)), check_usable("cudaMallocHost", memory);
}

TEST(registered_memory) {
  for (size_t offset : {size_t(0), BYTES / 2})
    for (size_t bytes : {BYTES / 2, BYTES - offset}) {
      char *memory = static_cast<char *>(aligned_alloc(4096, BYTES));
      CUDA(cudaHostRegister(memory + offset, bytes, cudaHostRegisterDefault));
      check_usable(bytes == BYTES ? "registered" : offset ? "second half registered" : "first half registered", memory);
      CUDA(cudaHostUnregister(memory + offset));
      free(memory);
    }
}

TEST(registered_at_both_ends) {
  char *memory = static_cast<char *>(aligned_alloc(4096, BYTES));
  for (char *end : {memory, memory + BYTES - MIB}) CUDA(cudaHostRegister(end, MIB, cudaHostRegisterDefault));
  check_usable("both ends registered", memory);
}

TEST(registered_memory_counts_as_pinned) {
  char *memory = static_cast<char *>(malloc(BYTES)) + 100;
  const cudaStream_t stream = new_stream();
  cudaGraph_t graph;
  CUDA(cudaHostRegister(memory, MIB, cudaHostRegisterDefault));
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(ucl_zero_async(memory + 5000, MIB - 5000, stream));
  CUDA(cudaStreamEndCapture(stream, &graph));
}

TEST(managed_memory_is_final_after_a_blocking_call) {
  char *managed;
  CUDA(cudaMallocManaged(&managed, BYTES));
  memset(managed, 1, BYTES);
  keep_busy(nullptr);
  OK(ucl_zero(managed, BYTES));
  CHECK(managed[0] == 0 && managed[BYTES - 1] == 0);
}

TEST(a_range_of_two_mappings) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUdeviceptr range;
  DRIVER(cuMemAddressReserve, &range, BYTES, 0, 0, 0);
  for (size_t offset : {size_t(0), BYTES / 2}) {
    CUmemGenericAllocationHandle part;
    DRIVER(cuMemCreate, &part, BYTES / 2, &properties, 0);
    DRIVER(cuMemMap, range + offset, BYTES / 2, 0, part, 0);
  }
  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  DRIVER(cuMemSetAccess, range, BYTES, &access, 1);
  check_usable("mapped", reinterpret_cast<void *>(range));
}

CHILD(reads_an_exported_block) {
  cudaIpcMemHandle_t handle;
  for (size_t i = 0; i < sizeof handle; i++)
    CHECK(sscanf(getenv("HANDLE") + 2 * i, "%2hhx", reinterpret_cast<unsigned char *>(&handle) + i) == 1);
  char *base, seen[1000];
  CUDA(cudaIpcOpenMemHandle(reinterpret_cast<void **>(&base), handle, cudaIpcMemLazyEnablePeerAccess));
  OK(ucl_memcpy(seen, base + atol(getenv("OFFSET")), sizeof seen));
  for (char value : seen) CHECK(value == 42);
}

TEST(a_pooled_block_is_read_by_another_process) {
  void *before, *block;
  OK(ucl_device_alloc(&before, 3000)), OK(ucl_device_alloc(&block, 1000));
  fill_on(nullptr, before, 3000, 1), fill_on(nullptr, block, 1000, 42);
  CUDA(cudaDeviceSynchronize());
  ucl_pointer_info info;
  cudaIpcMemHandle_t handle;
  OK(ucl_pointer_get_info(block, &info));
  CUDA(cudaIpcGetMemHandle(&handle, info.base));
  std::string settings = "OFFSET=" + std::to_string(info.offset) + " HANDLE=";
  for (unsigned char byte : handle.reserved) settings += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  CHECK(info.offset > 0 && run_child("reads_an_exported_block", settings.c_str()) == 0);
}
