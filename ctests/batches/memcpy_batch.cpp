// Batches of copies, against memmove for each piece in order.
#include "calls.hpp"

#include <algorithm>

TEST(independent_pieces_between_all_kinds_of_memory) {
  for (size_t round = 0; round < rounds(300); round++) {
    const size_t word = size_t(1) << random_below(5), slot = word * random_size((round % 10 ? 4 * KIB : MIB) / word);
    const size_t count = random_size(std::min<size_t>(3000, (round % 5 ? 256 * KIB : 4 * MIB) / slot + 1));
    const bool is_ragged = random_below(2);
    buffer dst = buffer_new(place(round % 4), count * slot, word * random_below(16));
    buffer src = buffer_new(place(round / 4 % 4), count * slot, word * random_below(16));
    Copies copies;
    for (const size_t to : shuffled(count)) {
      const size_t bytes = is_ragged ? word * (random_size(slot / word + 1) - 1) : slot;
      copies.add(dst, to * slot, src, random_below(count) * slot + slot - bytes, bytes);
    }
    const int call = random_below(CALLS);
    trying("round %zu, call %d: %zu x %zu, ragged %d", round, call, count, slot, is_ragged);
    OK(copies.run(call));
    buffer_finish(&dst), buffer_finish(&src);
  }
}

// Up to some length, a table travels with its launch.
TEST(every_small_count_of_pieces) {
  for (size_t count = 1; count <= 100; count++) {
    buffer dst = buffer_new(DEVICE, 24 * count, 0), src = buffer_new(PINNED, 24 * count, 0);
    Copies copies;
    for (const size_t to : shuffled(count)) copies.add(dst, 24 * to, src, 24 * random_below(count), random_size(24));
    trying("%zu pieces", count);
    OK(copies.run(count % 2 ? ASYNC : BLOCKING));
    buffer_finish(&dst), buffer_finish(&src);
  }
}

TEST(overlapping_pieces_keep_their_order) {
  for (size_t round = 0; round < rounds(300); round++) {
    const size_t bytes = round % 20 ? 16 + random_size(64 * KIB) : 2 * MIB, longest = random_size(bytes);
    std::vector<buffer> arrays(1 + random_below(4));
    for (buffer &array : arrays) array = buffer_new(random_place(bytes), bytes, random_below(16));
    Copies copies;
    for (size_t left = random_size(100); left > 0; left--) {
      const size_t size = 1 + random_below(longest);
      const buffer &dst = arrays[random_below(arrays.size())], &src = arrays[random_below(arrays.size())];
      copies.add(dst, random_below(bytes - size + 1), src, random_below(bytes - size + 1), size);
    }
    trying("round %zu", round);
    OK(copies.run(round % CALLS));
    for (buffer &array : arrays) buffer_finish(&array);
  }
}

TEST(a_few_overlaps_are_found_among_many_pieces_in_distant_arrays) {
  for (size_t round = 0; round < rounds(8); round++) {
    buffer arrays[] = {buffer_new(DEVICE, 256 * KIB, 0), buffer_new(DEVICE, 3 * MIB, 0), buffer_new(PINNED, MIB, 0)};
    Copies copies;
    for (size_t left = 500 + random_below(2000); left > 0; left--) {
      const buffer &dst = arrays[random_below(2)], &src = arrays[random_below(3)];
      copies.add(dst, random_below(256 * KIB - 32), src, random_below(256 * KIB - 32), random_size(32));
    }
    trying("round %zu", round);
    OK(copies.run(round % CALLS));
    for (buffer &array : arrays) buffer_finish(&array);
  }
}

TEST(a_million_pieces_with_some_repeated_targets) {
  const size_t count = is_full_run() ? 1'000'000 : 10'000;
  for (const int call : {ASYNC, PLAN}) {
    buffer dst = buffer_new(DEVICE, 8 * count, 0), src = buffer_new(call == PLAN ? DEVICE : MALLOCED, 8 * count, 0);
    Copies copies;
    for (const size_t to : shuffled(count))
      copies.add(dst, 8 * (to % 1000 ? to : to / 2), src, random_below(8 * count - 8), 8);
    OK(copies.run(call));
    buffer_finish(&dst), buffer_finish(&src);
  }
}

TEST(a_huge_piece_among_tiny_ones) {
  SKIP_UNLESS(is_full_run(), "a short run");
  for (const place from : {DEVICE, PINNED, MALLOCED}) {
    buffer dst = buffer_new(DEVICE, 40 * MIB, 0), src = buffer_new(from, 40 * MIB, 0);
    Copies copies;
    for (size_t i = 0; i < 100; i++) copies.add(dst, 3 * i, src, 5 * i, 3);
    copies.add(dst, MIB, src, 1, 33 * MIB), copies.add(dst, 35 * MIB, src, 7, 5 * MIB);
    OK(copies.run(ASYNC));
    buffer_finish(&dst), buffer_finish(&src);
  }
}

TEST(a_bad_piece_is_named_and_nothing_moves) {
  buffer dst = buffer_new(DEVICE, 100, 0), src = buffer_new(DEVICE, 100, 0);
  for (int call = 0; call < CALLS; call++) {
    Copies copies = {{dst.data, nullptr, dst.data + 50}, {src.data, nullptr, src.data}, {10, 0, 563}};
    FAILS(copies.run(call), UCL_STATUS_OUT_OF_BOUNDS, "piece 2: dst needs 563 bytes");
    copies.sizes = {10, 1, 10}, copies.dsts[1] = dst.data + 20;
    FAILS(copies.run(call), UCL_STATUS_INVALID_ARGUMENT, "piece 1: src is NULL");
    copies.sizes = {10, 0, SIZE_MAX};
    FAILS(copies.run(call), UCL_STATUS_INVALID_ARGUMENT, "piece 2: dst needs");
    OK(Copies().run(call));
  }
  const size_t size = 1;
  FAILS(ucl_memcpy_batch(nullptr, nullptr, &size, 1), UCL_STATUS_INVALID_ARGUMENT, "dsts is NULL");
  FAILS(ucl_memcpy_batch(nullptr, nullptr, &size, SIZE_MAX), UCL_STATUS_INVALID_ARGUMENT, "the limit is 67108864");
  buffer_finish(&dst), buffer_finish(&src);
}

TEST(a_plan_is_refused_once_a_block_has_gone) {
  enum { FREED, FREED_ON_A_STREAM, SHRUNK, MOVED, HOST_FREED, ENDS };
  for (int end = 0; end < ENDS; end++) {
    trying("end %d", end);
    void *device, *host, *other;
    OK(ucl_device_alloc(&device, 1024)), OK(ucl_zero(device, 1024));
    OK(ucl_host_alloc(&host, 1024, UCL_HOST_PINNED));
    void *const dsts[] = {static_cast<char *>(device) + 512, static_cast<char *>(device) + 600};
    const void *const srcs[] = {host, host};
    const size_t sizes[] = {8, 8};
    ucl_plan *plan;
    OK(ucl_plan_memcpy_batch(&plan, dsts, srcs, sizes, 2));
    FAILS(ucl_plan_run(device, nullptr, plan), UCL_STATUS_INVALID_ARGUMENT, "both must be NULL");
    OK(ucl_device_alloc(&other, 1024));
    OK(ucl_device_free(other));
    CHECK(ucl_host_free(device) && ucl_device_free_async(host, nullptr));
    OK(ucl_plan_run(nullptr, nullptr, plan));

    // A new block at the old address is another block.
    if (end == FREED) CHECK(!(ucl_device_free(device) || ucl_device_alloc(&device, 1024)));
    if (end == FREED_ON_A_STREAM)
      CHECK(!(ucl_device_free_async(device, nullptr) || ucl_device_alloc_async(&device, 1024, nullptr)));
    if (end == SHRUNK || end == MOVED) OK(ucl_device_resize(&device, end == SHRUNK ? 512 : 8 * MIB, UCL_RESIZE_KEEP));
    if (end == HOST_FREED) CHECK(!(ucl_host_free(host) || ucl_host_alloc(&host, 1024, UCL_HOST_PINNED)));
    FAILS(ucl_plan_run_async(nullptr, nullptr, plan, nullptr), UCL_STATUS_INVALID_POINTER, "has been freed");
    CHECK(!(ucl_plan_destroy(plan) || ucl_device_free(device) || ucl_host_free(host)));
  }
}
