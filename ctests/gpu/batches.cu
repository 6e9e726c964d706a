// What only a GPU shows of batches and sums: their launches, their waits, captures, and every kind of memory.
#include "../batches/calls.hpp"
#include "memory_kinds.cuh"

#include <functional>

// Captures the work, runs the graph, and gives the number of its nodes that are kernels.
static size_t kernels_in(const std::function<void(cudaStream_t)> &enqueue, int runs = 1) {
  static const cudaStream_t stream = new_stream();
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  enqueue(stream);
  CUDA(cudaStreamEndCapture(stream, &graph));
  size_t count = 0, kernels = 0;
  CUDA(cudaGraphGetNodes(graph, nullptr, &count));
  std::vector<cudaGraphNode_t> nodes(count);
  CUDA(cudaGraphGetNodes(graph, nodes.data(), &count));
  for (const cudaGraphNode_t node : nodes) {
    cudaGraphNodeType type;
    CUDA(cudaGraphNodeGetType(node, &type));
    kernels += type == cudaGraphNodeTypeKernel;
  }
  CUDA(cudaGraphInstantiate(&executable, graph));
  for (int run = 0; run < runs; run++) CUDA(cudaGraphLaunch(executable, stream));
  CUDA(cudaStreamSynchronize(stream));
  CUDA(cudaGraphExecDestroy(executable)), CUDA(cudaGraphDestroy(graph));
  return kernels;
}

static ucl_status enqueue(const Copies &copies, cudaStream_t stream) {
  return ucl_memcpy_batch_async(copies.dsts.data(), copies.srcs.data(), copies.sizes.data(), copies.sizes.size(),
                                stream);
}

static Copies pages(const buffer &dst, const buffer &src, size_t count) {
  Copies copies;
  const size_t page = dst.bytes / count;
  for (const size_t to : shuffled(count))
    copies.add(dst, to * page, src, random_below(count) * page, random_size(page));
  return copies;
}

TEST(independent_copies_are_one_launch_in_a_graph) {
  for (int pairing = 0; pairing < 8; pairing++) {
    trying("pairing %d", pairing);
    buffer dst = buffer_new(pairing & 1 ? PINNED : DEVICE, 8 * MIB, 0),
           src = buffer_new(pairing & 2 ? PINNED : DEVICE, 8 * MIB, 0);
    const Copies copies = pages(dst, src, 256);
    ucl_plan *plan = nullptr;
    if (pairing & 4) OK(ucl_plan_memcpy_batch(&plan, copies.dsts.data(), copies.srcs.data(), copies.sizes.data(), 256));
    CHECK(kernels_in([&](cudaStream_t stream) {
            OK(plan ? ucl_plan_run_async(nullptr, nullptr, plan, stream) : enqueue(copies, stream));
            OK(ucl_plan_destroy(plan));
          }) == 1);
    buffer_finish(&dst), buffer_finish(&src);
  }
}

TEST(a_halo_summed_back_is_one_launch) {
  constexpr int64_t INNER = 6, SIDE = INNER + 2;
  buffer grid = buffer_new(DEVICE, 8 * SIDE * SIDE * SIDE, 0), messages = buffer_new(DEVICE, 27 * 8 * INNER * INNER, 0);
  ViewPairs batch{UCL_OP_ADD};
  for (int direction = 0; direction < 27; direction++) {
    if (direction == 13) continue;
    int64_t sides[3], corner = 0, sent = direction * INNER * INNER;
    for (int axis = 0, rest = direction; axis < 3; axis++, rest /= 3)
      sides[axis] = rest % 3 == 1 ? INNER : 1, corner = corner * SIDE + (rest % 3 == 2 ? INNER : 1);
    batch.add({grid.data + 8 * corner, UCL_TYPE_U64, 3, {sides[0], sides[1], sides[2]}, {SIDE * SIDE, SIDE, 1}},
              {messages.data + 8 * sent,
               UCL_TYPE_U64,
               3,
               {sides[0], sides[1], sides[2]},
               {sides[1] * sides[2], sides[2], 1}});
    for (int64_t z = 0; z < sides[0]; z++)
      for (int64_t y = 0; y < sides[1]; y++)
        for (int64_t x = 0; x < sides[2]; x++)
          reinterpret_cast<uint64_t *>(grid.model)[corner + (z * SIDE + y) * SIDE + x] +=
              3 * reinterpret_cast<uint64_t *>(messages.model)[sent++];
  }
  ucl_plan *plan;
  OK(ucl_plan_view_apply_batch(&plan, batch.dsts.data(), batch.op, batch.srcs.data(), 26));
  CHECK(kernels_in([&](cudaStream_t stream) { OK(ucl_plan_run_async(nullptr, nullptr, plan, stream)); }, 2) == 1);
  CHECK(kernels_in([&](cudaStream_t stream) {
          OK(ucl_view_apply_batch_async(batch.dsts.data(), batch.op, batch.srcs.data(), 26, stream));
        }) == 1);
  OK(ucl_plan_destroy(plan));
  buffer_finish(&grid), buffer_finish(&messages);
}

TEST(sums_are_one_launch_in_a_graph) {
  std::vector<int32_t> targets(1000);
  for (int32_t &target : targets) target = random_below(100);
  const ucl_blocks blocks = {4, targets.size(), targets.data(), 100, nullptr, 0, UCL_TYPE_I32, 0};
  ucl_plan *plan;
  OK(ucl_plan_add_blocks(&plan, &blocks, UCL_TYPE_U32));
  for (const place where : {DEVICE, PINNED}) {
    buffer dst = buffer_new(where, 400, 0), src = buffer_new(PINNED, 4000, 0);
    CHECK(kernels_in([&](cudaStream_t stream) { OK(ucl_plan_run_async(dst.data, src.data, plan, stream)); }) == 1);
    CHECK(kernels_in(
              [&](cudaStream_t stream) { OK(ucl_add_blocks_async(dst.data, src.data, &blocks, UCL_TYPE_U32, stream)); },
              2) == 1);
    for (size_t i = 0; i < targets.size(); i++)
      reinterpret_cast<uint32_t *>(dst.model)[targets[i]] += 3 * reinterpret_cast<uint32_t *>(src.model)[i];
    buffer_finish(&dst), buffer_finish(&src);
  }
  OK(ucl_plan_destroy(plan));
}

TEST(pageable_pieces_are_refused_in_a_capture_but_a_3d_copy_is_not) {
  buffer dst = buffer_new(DEVICE, 64, 0), src = buffer_new(DEVICE, 64, 0), pageable = buffer_new(MALLOCED, 64, 0);
  const Copies copies = {{dst.data, dst.data + 8}, {src.data, pageable.data}, {8, 8}};
  kernels_in([&](cudaStream_t stream) {
    FAILS(enqueue(copies, stream), UCL_STATUS_CAPTURE, "piece 1: pageable host memory");
    OK(ucl_memcpy_3d_async(dst.data + 16, 8, 24, pageable.data, 4, 8, 4, 2, 2, stream));
  });
  for (int row = 0; row < 4; row++) memcpy(dst.model + 16 + row / 2 * 24 + row % 2 * 8, pageable.model + 4 * row, 4);
  buffer_finish(&dst), buffer_finish(&src), buffer_finish(&pageable);
}

TEST(downloads_to_pinned_memory_do_not_block) {
  SKIP_UNLESS(is_pooling(), "without a pool, freeing scratch waits");
  const cudaStream_t stream = new_stream();
  buffer dst = buffer_new(PINNED, 64 * KIB, 0), src = buffer_new(DEVICE, 64 * KIB, 0);
  const Copies copies = {{dst.data, dst.data + 100}, {src.data, src.data + 100}, {100, 100}};
  ViewPairs views{UCL_OP_ASSIGN};
  for (const int column : {1024, 1032})
    views.add({dst.data + column, UCL_TYPE_F64, 1, {8}, {2}}, {src.data + column, UCL_TYPE_F64, 1, {8}, {2}});
  const auto download = [&] {
    OK(enqueue(copies, stream));
    OK(ucl_view_apply_batch_async(views.dsts.data(), views.op, views.srcs.data(), 2, stream));
    OK(ucl_memcpy_3d_async(dst.data + 4096, 16, 64, src.data + 4096, 16, 64, 8, 2, 2, stream));
  };
  download(), OK(ucl_stream_sync(stream)), buffer_store(&dst);
  Gate gate(stream, 20);
  download();
  CHECK(buffer_matches(&dst));
  gate.open(), OK(ucl_stream_sync(stream));
  memcpy(dst.model, src.model, 200), memcpy(dst.model + 1024, src.model + 1024, 128);
  for (const int row : {4096, 4112, 4160, 4176}) memcpy(dst.model + row, src.model + row, 8);
  buffer_finish(&dst), buffer_finish(&src);
}

TEST(every_kind_of_memory) {
  constexpr size_t BYTES = 4096;
  Operand dst, src;
  for (int pairing = 0; pairing < KINDS * KINDS; pairing++) {
    const Kind to = Kind(pairing / KINDS), from = Kind(pairing % KINDS);
    if (!dst.has(to) || !src.has(from) || to == CAPTURED_ALLOCATION || from == CAPTURED_ALLOCATION) continue;
    trying("to %s from %s", name_of(to), name_of(from));
    // The middle is where a mapped range changes mappings.
    dst.choose(to, (OPERAND_BYTES - BYTES) / 2, BYTES), src.choose(from, (OPERAND_BYTES - BYTES) / 2, BYTES);
    std::vector<char> expected(dst.window_bytes()), given(src.window_bytes());
    random_bytes(expected.data(), expected.size()), random_bytes(given.data(), given.size());
    dst.store(expected.data()), src.store(given.data());
    Copies copies;
    for (size_t at = 0; at < BYTES; at += 400) {
      const size_t bytes = random_size(96), origin = random_below(BYTES - bytes);
      copies.dsts.push_back(dst.data() + at), copies.srcs.push_back(src.data() + origin), copies.sizes.push_back(bytes);
      memcpy(&expected[dst.lead() + at], &given[src.lead() + origin], bytes);
    }
    OK(copies.run(pairing % CALLS));
    const int32_t targets[] = {1, 63, 1};
    const ucl_blocks blocks = {64, 3, targets, 64, nullptr, 0, UCL_TYPE_I32, 0};
    OK(ucl_add_blocks(dst.data(), src.data(), &blocks, UCL_TYPE_U8));
    for (size_t at = 0; at < 3 * 64; at++)
      expected[dst.lead() + 64 * targets[at / 64] + at % 64] += given[src.lead() + at];
    // Rows of floats take the atomic additions of several elements at once.
    const float terms[8] = {1, 2, 3, 4, 5, 6, 7, 8}, sums[4] = {6, 8, 10, 12};
    const int32_t twice[] = {1, 1};
    const ucl_blocks packs = {16, 2, twice, 2, nullptr, 0, UCL_TYPE_I32, 0};
    OK(ucl_memset(dst.data() + 13, 0, 19));
    OK(ucl_add_blocks(dst.data(), terms, &packs, UCL_TYPE_F32));
    memset(&expected[dst.lead() + 13], 0, 3), memcpy(&expected[dst.lead() + 16], sums, sizeof sums);
    OK(ucl_stream_sync(nullptr));
    CHECK(dst.load() == expected);
  }
}
