// Sums of blocks, block copies with every kind of list, and their plans, against the naive model.
#include "calls.hpp"
#include "elements.hpp"

constexpr ucl_type INDEX_TYPES[] = {UCL_TYPE_I32, UCL_TYPE_I64, UCL_TYPE_U32, UCL_TYPE_U64};
constexpr int64_t PADDING = -1;

// One side's positions, and their list.
struct Indexed {
  enum Pattern { NO_LIST, RANDOM, HOT, SHUFFLED, IN_RUNS, PATTERNS };
  size_t blocks;
  std::vector<int64_t> positions;
  buffer list;
  const void *indices;

  Indexed(int pattern, size_t count, ucl_type type, unsigned flags, place where)
      : blocks(pattern == RANDOM ? random_size(2 * count) : count + random_below(2) * random_below(count)) {
    const size_t width = described(type).bytes, hot = random_size(5),
                 run = pattern == IN_RUNS ? 2 + random_below(3) : 1;
    const bool is_padded = pattern && flags & UCL_BLOCKS_SKIP_NEGATIVE && described(type).kind == ElementType::SIGNED;
    const std::vector<size_t> order = shuffled(blocks / run + (blocks % run != 0));
    list = buffer_new(where, count * width, width * random_below(2));
    for (size_t i = 0; i < count; i++) {
      const size_t position = pattern == NO_LIST                  ? i
                              : pattern >= SHUFFLED               ? order[i / run] * run + i % run
                              : pattern == HOT && random_below(9) ? 7 * random_below(hot)
                                                                  : random_below(blocks);
      positions.push_back(is_padded && random_below(4) == 0 ? PADDING : position % blocks);
      const int64_t index =
          positions[i] == PADDING ? -int64_t(random_size(99)) : positions[i] + !!(flags & UCL_BLOCKS_ONE_BASED);
      memcpy(list.model + i * width, &index, width);
    }
    buffer_store(&list);
    indices = pattern ? list.data : nullptr;
  }

  Indexed(const Indexed &) = delete;
  ~Indexed() { buffer_finish(&list); }
};

static ucl_status add_as(int call, void *dst, const void *src, const ucl_blocks &blocks, ucl_type type) {
  return run_as(
      call, [&] { return ucl_add_blocks(dst, src, &blocks, type); },
      [&](ucl_stream on) { return ucl_add_blocks_async(dst, src, &blocks, type, on); },
      [&](ucl_plan **plan) { return ucl_plan_add_blocks(plan, &blocks, type); }, dst, src);
}

static ucl_status copy_as(int call, void *dst, const void *src, const ucl_blocks &blocks) {
  return run_as(
      call, [&] { return ucl_copy_blocks(dst, src, &blocks); },
      [&](ucl_stream on) { return ucl_copy_blocks_async(dst, src, &blocks, on); },
      [&](ucl_plan **plan) { return ucl_plan_blocks(plan, &blocks); }, dst, src);
}

// Whole numbers, of which few enough are not zero that every order of additions is exact.
static void make_exact(const buffer &array, ElementType type, size_t terms) {
  if (type.is_integer()) return;
  const auto part = [&] {
    return type.bytes > 2 ? random_below(19) - 9.0 : random_below(terms / 50 + 1) ? 0 : random_below(3) - 1.0;
  };
  for (size_t at = 0; at < array.bytes; at += type.bytes) store(type, array.model + at, {part() + 0.0, part() + 0.0});
  buffer_store(&array);
}

static void random_round(size_t round, bool adds) {
  const ElementType type = adds ? random_type() : described(UCL_TYPE_U8);
  const size_t size =
      type.bytes * (random_below(2) ? random_size(round % 7 ? 40 : 1200) : 16 / type.bytes * random_size(70));
  const size_t most = (round % 25 ? 20 * KIB : 1200 * KIB) / size + 1, count = round % 5 ? random_size(most) : most;
  const ucl_type index_type = INDEX_TYPES[random_below(4)];
  const int pattern = random_below(Indexed::PATTERNS);
  const unsigned flags = random_below(2) * random_below(4) * UCL_BLOCKS_SKIP_NEGATIVE |
                         (pattern == Indexed::SHUFFLED && random_below(2) ? UCL_BLOCKS_DISTINCT : 0);
  const Indexed to(pattern, count, index_type, flags, random_place(MIB));
  const Indexed from(random_below(Indexed::PATTERNS), count, index_type, flags, random_place(MIB));
  const bool in_place = random_below(5) == 0;
  const size_t shift = in_place ? type.bytes * random_below(3 * size / type.bytes) : 0;
  const auto misalignment = [&] { return random_below(3) ? 0 : type.part_bytes() * random_below(8); };
  buffer dst = buffer_new(random_place(MIB), (to.blocks + in_place * from.blocks) * size + shift, misalignment());
  buffer src = buffer_new(random_place(MIB), from.blocks * size, misalignment());
  make_exact(dst, type, 0), make_exact(src, type, count);
  if (in_place) make_exact(dst, type, count);
  const buffer &source = in_place ? dst : src;
  const ucl_blocks blocks = {size, count, to.indices, to.blocks, from.indices, from.blocks, index_type, flags};
  const int call = random_below(CALLS);
  trying("round %zu, call %d: %zu x %zu of type %d to %d from %d, index type %d, flags %u, in place %d", round, call,
         count, size, type.id, dst.where, source.where, index_type, flags, in_place);
  OK(adds ? add_as(call, dst.data, source.data + shift, blocks, type.id)
          : copy_as(call, dst.data, source.data + shift, blocks));

  const std::vector<char> read(source.model + shift, source.model + source.bytes);
  for (size_t i = 0; i < count; i++) {
    if (to.positions[i] == PADDING || from.positions[i] == PADDING) continue;
    char *const target = dst.model + to.positions[i] * size;
    const char *const row = &read[from.positions[i] * size];
    if (!adds) memcpy(target, row, size);
    for (size_t at = 0; adds && at < size; at += type.bytes)
      apply_to_element(type, target + at, UCL_OP_ADD, type, row + at);
  }
  buffer_finish(&dst), buffer_finish(&src);
}

TEST(random_sums) {
  for (size_t round = 0; round < rounds(1000); round++) random_round(round, true);
}

TEST(random_copies_with_every_kind_of_list) {
  for (size_t round = 0; round < rounds(800); round++) random_round(round, false);
}

static void check_scatter_sum(int call, ElementType type, int pattern, size_t count, size_t size) {
  trying("call %d: %zu x %zu of type %d, pattern %d", call, count, size, type.id, pattern);
  const Indexed to(pattern, count, UCL_TYPE_I32, 0, DEVICE);
  buffer dst = buffer_new(DEVICE, to.blocks * size, 0), src = buffer_new(DEVICE, count * size, 0);
  make_exact(dst, type, 0), make_exact(src, type, count);
  const ucl_blocks blocks = {size, count, to.indices, to.blocks, nullptr, 0, UCL_TYPE_I32, 0};
  OK(add_as(call, dst.data, src.data, blocks, type.id));
  for (size_t at = 0; at < count * size; at += type.bytes)
    apply_to_element(type, dst.model + to.positions[at / size] * size + at % size, UCL_OP_ADD, type, src.model + at);
  buffer_finish(&dst), buffer_finish(&src);
}

TEST(every_type_in_elements_and_in_packs_with_hot_targets) {
  for (const ElementType type : modelled_types())
    for (const int call : {ASYNC, PLAN_ASYNC})
      for (const size_t size : {3 * type.bytes, size_t(16 * 35)})
        check_scatter_sum(call, type, Indexed::HOT, 1500, size);
}

// The more rows there are, the fewer warps share 32 of them, and the more threads share the targets.
TEST(sums_of_every_magnitude) {
  const ElementType type = described(UCL_TYPE_U32);
  for (size_t count = 1000; count <= (is_full_run() ? 256'000 : 4000); count *= 2) {
    const size_t size = type.bytes * (17 + random_below(24));
    check_scatter_sum(ASYNC, type, random_below(Indexed::PATTERNS), count, size);
  }
}

TEST(copy_plans_from_long_device_lists) {
  for (int pairing = 0; pairing < Indexed::PATTERNS * Indexed::PATTERNS; pairing++) {
    const size_t count = pairing == 6 && is_full_run() ? 300'000 : 12 * (400 + random_below(600));
    const unsigned flags = pairing % 4 == 3 ? UCL_BLOCKS_SKIP_NEGATIVE | UCL_BLOCKS_ONE_BASED : 0;
    const Indexed to(pairing % Indexed::PATTERNS, count, UCL_TYPE_I32, flags, DEVICE);
    const Indexed from(pairing / Indexed::PATTERNS, count, UCL_TYPE_I32, flags, pairing % 3 ? DEVICE : MALLOCED);
    const ucl_blocks blocks = {12, count, to.indices, to.blocks, from.indices, from.blocks, UCL_TYPE_I32, flags};
    for (const place where : {DEVICE, MALLOCED}) {
      trying("pairing %d in %d", pairing, where);
      buffer dst = buffer_new(where, 12 * to.blocks, 0), src = buffer_new(where, 12 * from.blocks, 0);
      OK(copy_as(PLAN, dst.data, src.data, blocks));
      for (size_t i = 0; i < count; i++)
        if (to.positions[i] != PADDING && from.positions[i] != PADDING)
          memcpy(dst.model + 12 * to.positions[i], src.model + 12 * from.positions[i], 12);
      buffer_finish(&dst), buffer_finish(&src);
    }
  }
}

// On a GPU, the first run is a kernel's and the second the CPU's.
TEST(a_plan_gives_the_same_bits_everywhere) {
  for (const ucl_type id : {UCL_TYPE_F16, UCL_TYPE_BF16, UCL_TYPE_F32, UCL_TYPE_F64})
    for (const size_t length : {3, 8}) {
      trying("type %d, length %zu", id, length);
      const ElementType type = described(id);
      const size_t count = id == UCL_TYPE_F32 && length == 3 && is_full_run() ? 800'000 : 25'000,
                   size = length * type.bytes;
      const Indexed to(Indexed::HOT, count, UCL_TYPE_I64, 0, DEVICE);
      buffer src = buffer_new(DEVICE, count * size, 0), dst = buffer_new(DEVICE, to.blocks * size, 0);
      for (const buffer *array : {&src, &dst}) {
        for (size_t at = 0; at < array->bytes; at += type.bytes)
          store(type, array->model + at, {moderate_value(type).re / 64});
        buffer_store(array);
      }
      double exact = load(type, dst.model).re, magnitude = fabs(exact);
      for (size_t i = 0; i < count; i++)
        if (to.positions[i] == 0) exact += load(type, src.model + i * size).re, magnitude++;
      const ucl_blocks blocks = {size, count, to.indices, to.blocks, nullptr, 0, UCL_TYPE_I64, 0};
      OK(add_as(PLAN_ASYNC, dst.data, src.data, blocks, id));
      OK(add_as(PLAN, dst.model, src.model, blocks, id));
      CHECK(fabs(load(type, dst.model).re - exact) <= ldexp(fabs(exact), -type.fraction_bits()) + magnitude * 1e-6);
      buffer_finish(&dst), buffer_finish(&src);
    }
}

TEST(bad_indices_are_reported_as_their_list_counts) {
  const int32_t targets[] = {2, -7, 0, 4};
  const uint64_t values[] = {1, 20, 300, 4000};
  for (const place where : {DEVICE, MALLOCED})
    for (int call = 0; call < CALLS; call++)
      for (const bool adds : {false, true}) {
        trying("list in %d, call %d, adds %d", where, call, adds);
        buffer list = buffer_of(where, targets, sizeof targets), src = buffer_of(DEVICE, values, sizeof values);
        buffer dst = buffer_of(DEVICE, values, sizeof values);
        const auto run = [&](size_t count, ucl_type index_type, unsigned flags) {
          const ucl_blocks blocks = {8, count, list.data, 4, nullptr, 0, index_type, flags};
          const ucl_status status =
              adds ? add_as(call, dst.data, src.data, blocks, UCL_TYPE_U64) : copy_as(call, dst.data, src.data, blocks);
          return status ? status : ucl_stream_sync(nullptr);
        };
        FAILS(run(4, UCL_TYPE_I32, UCL_BLOCKS_ONE_BASED | UCL_BLOCKS_SKIP_NEGATIVE), UCL_STATUS_BAD_INDEX,
              "target index 2 is 0; it must be from 1 to 4");
        FAILS(run(2, UCL_TYPE_U32, UCL_BLOCKS_SKIP_NEGATIVE), UCL_STATUS_BAD_INDEX,
              "target index 1 is 4294967289; it must be from 0 to below 4");
        const uint64_t skipped[] = {1, adds ? 21u : 1u, adds ? 301u : 1u, adds ? 8000u : 4000u};
        if (where == DEVICE && call < PLAN) memcpy(dst.model, skipped, sizeof skipped);
        buffer_finish(&dst), buffer_finish(&src), buffer_finish(&list);
      }
}

TEST(bad_sums_are_refused) {
  buffer dst = buffer_new(DEVICE, 64, 0), src = buffer_new(DEVICE, 64, 0);
  const int32_t index = 0;
  const ucl_blocks good = {8, 1, &index, 4, nullptr, 0, UCL_TYPE_I32, 0};
  ucl_blocks changed;
  for (int call = 0; call < CALLS; call++) {
    FAILS(add_as(call, dst.data, src.data, good, UCL_TYPE_COMPLEX_F64), UCL_STATUS_INVALID_ARGUMENT,
          "a multiple of the 16 bytes");
    FAILS(add_as(call, dst.data, src.data, good, ucl_type(0)), UCL_STATUS_INVALID_ARGUMENT, "type is 0");
    FAILS(add_as(call, dst.data + 2, src.data, good, UCL_TYPE_F32), UCL_STATUS_INVALID_ARGUMENT, "not aligned to 4");
    FAILS(add_as(call, dst.data, src.data, *CHANGED(block_bytes, 4096), UCL_TYPE_F32), UCL_STATUS_OUT_OF_BOUNDS,
          "needs");
    OK(add_as(call, nullptr, nullptr, *CHANGED(count, 0), UCL_TYPE_F32));
  }
  buffer_finish(&dst), buffer_finish(&src);
}

TEST(disjoint_blocks_in_place_take_no_scratch) {
  const size_t count = 200, size = 512;
  std::vector<int32_t> even, odd;
  for (const size_t i : shuffled(count)) even.push_back(2 * i), odd.push_back(2 * (count - odd.size()) - 1);
  buffer array = buffer_new(DEVICE, 2 * count * size, 0);
  const ucl_blocks blocks = {size, count, even.data(), 2 * count, odd.data(), 2 * count, UCL_TYPE_I32, 0};
  const auto allocated = [] {
    return pool_stats(UCL_MEMORY_DEVICE).total_bytes + pool_stats(UCL_MEMORY_PAGEABLE).total_bytes;
  };
  for (const bool adds : {false, true})
    for (int call = 0; call < CALLS; call++) {
      const size_t before = allocated();
      OK(adds ? add_as(call, array.data, array.data, blocks, UCL_TYPE_U8)
              : copy_as(call, array.data, array.data, blocks));
      CHECK(allocated() - before < count * size);
      for (size_t at = 0; at < count * size; at++) {
        char &target = array.model[even[at / size] * size + at % size];
        target = adds * target + array.model[odd[at / size] * size + at % size];
      }
      CHECK(buffer_matches(&array));
    }
  buffer_finish(&array);
}
