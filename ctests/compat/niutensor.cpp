// The three CopyBlocks sources, called as NiuTensor's CopyIndexed, Split, Merge and CopyInGrid call them.
#include "CopyBlocksInGrid.h"
#include "CopyBlocksOnSite.h"
#include "buffer.h"

#include <sys/mman.h>
#include <vector>

using nts::XMem;

namespace {

const int DEVICE_IDS[] = {-1, 0};

buffer new_on(int device, size_t bytes) { return buffer_new(device < 0 ? MALLOCED : DEVICE, bytes, 0); }

std::vector<int> random_list(int count, int limit) {
  std::vector<int> list(count);
  for (int &index : list) index = int(random_below(limit));
  return list;
}

// All reads first, and the last of repeated targets wins.
void model_copy(buffer &to, const buffer &from, size_t size, const std::vector<int> &targets, const int *sources) {
  const std::vector<char> before(from.model, from.model + from.bytes);
  for (size_t i = 0; i < targets.size(); i++)
    memcpy(to.model + targets[i] * size, &before[(sources ? sources[i] : i) * size], size);
}

void check_lists(int device, int size, int count) {
  trying("device %d, %d blocks of %d", device, count, size);
  buffer from = new_on(device, size_t(size) * count), to = new_on(device, from.bytes);
  std::vector<int> targets = random_list(count, count), sources = random_list(count, count);
  // With a pool, devID is a device that does not exist.
  XMem pool = {device}, *mem = random_below(2) ? &pool : nullptr;
  nts::_CopyBlocks(from.data, UNIT_SIZE(1) size, count, to.data, targets.data(), mem, mem ? 99 : device);
  model_copy(to, from, size, targets, nullptr);
  CHECK(buffer_matches(&to));
  nts::_CopyBlocks(to.data, UNIT_SIZE(1) size, sources.data(), count, to.data, targets.data(), mem, mem ? 99 : device);
  model_copy(to, to, size, targets, sources.data());
  buffer_finish(&to);
  buffer_finish(&from);
}

void check_grids(int device, int unit, int size, int count, int grids, bool in_place) {
  trying("device %d, %d grids of %d blocks of %d x %d", device, grids, count, size, unit);
  const size_t bytes = size_t(size) * unit;
  buffer from = new_on(device, bytes * count * grids), other = new_on(device, from.bytes);
  buffer &to = in_place ? from : other;
  std::vector<int> index = random_list(count * grids, count + 2), sources, targets;
  for (int i = 0; i < count * grids; i++)
    if (--index[i] >= 0 && index[i] < count) targets.push_back(i), sources.push_back(i - i % count + index[i]);
  const bool is_on_device = device >= 0 && random_below(2);
  buffer list = buffer_of(is_on_device ? DEVICE : MALLOCED, index.data(), index.size() * sizeof(int));
  XMem pool = {device};
  nts::_CopyBlocksInGrid(from.data, size, count, grids, to.data, reinterpret_cast<int *>(list.data), unit, is_on_device,
                         random_below(2) ? &pool : nullptr);
  model_copy(to, from, bytes, targets, sources.data());
  for (buffer *b : {&from, &other, &list}) buffer_finish(b);
}

template <class Call> bool reports(const char *text, Call call) {
  try {
    call();
  } catch (const std::runtime_error &error) {
    return strstr(error.what(), text);
  }
  return false;
}

} // namespace

TEST(lists_take_any_block_size_with_repeats_and_overlap) {
  for (const int device : DEVICE_IDS)
    for (int round = 0; round < 100; round++) check_lists(device, int(random_size(999)), int(random_size(300)));
}

TEST(lists_take_more_than_65535_rows_of_blocks) { check_lists(0, 2052, 66000); }

TEST(on_site_splits_with_a_list_on_the_device) {
  for (const int device : DEVICE_IDS)
    for (const int size : {1, 4, 6, 4099}) {
      enum { PARTS = 3, BLOCKS = 120 };
      std::vector<int> targets(BLOCKS);
      for (int i = 0; i < BLOCKS; i++) targets[i] = i % PARTS * (BLOCKS / PARTS) + i / PARTS;
      buffer from = new_on(device, size * BLOCKS), to = new_on(device, size * BLOCKS);
      buffer list = buffer_of(from.where, targets.data(), BLOCKS * sizeof(int));
      nts::_CopyBlocksOnSite(from.data, UNIT_SIZE(1) size, BLOCKS, to.data, reinterpret_cast<int *>(list.data), device);
      model_copy(to, from, size, targets, nullptr);
      for (buffer *b : {&to, &from, &list}) buffer_finish(b);
    }
}

TEST(grids_leave_skipped_blocks_alone) {
  for (const int device : DEVICE_IDS)
    for (int round = 0; round < 60; round++)
      check_grids(device, 1 << round % 4, int(random_size(50)), int(random_size(40)), int(random_size(9)), round % 3);
}

TEST(grids_keep_elements_past_2_to_the_24) { check_grids(0, 1, (1 << 22) + 1, 5, 1, false); }

TEST(offsets_pass_2_to_the_31) {
  char *const target =
      static_cast<char *>(mmap(nullptr, 3 * GIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  CHECK(target != MAP_FAILED);
  buffer from = new_on(-1, MIB);
  int index = 2500;
  nts::_CopyBlocks(from.data, UNIT_SIZE(1) int(MIB), 1, target, &index, nullptr, -1);
  CHECK(memcmp(target + index * MIB, from.model, MIB) == 0 && munmap(target, 3 * GIB) == 0);
  buffer_finish(&from);
}

TEST(failures_go_through_niutensors_macro_and_change_nothing) {
  buffer from = new_on(0, 64), to = new_on(0, 64);
  int good[] = {0, 1}, bad[] = {0, 1 << 20};
  XMem nowhere = {99};
  CHECK(reports("1048576", [&] { nts::_CopyBlocks(from.data, UNIT_SIZE(4) 8, 2, to.data, bad, nullptr, 0); }));
  CHECK(reports("1048576", [&] { nts::_CopyBlocks(from.data, UNIT_SIZE(4) 8, bad, 2, to.data, good, nullptr, 0); }));
  CHECK(reports("-8", [&] { nts::_CopyBlocksOnSite(from.data, UNIT_SIZE(4) - 8, 2, to.data, good, 0); }));
  CHECK(reports("99", [&] { nts::_CopyBlocksInGrid(from.data, 2, 2, 1, to.data, good, 4, false, &nowhere); }));
  buffer_finish(&to);
  buffer_finish(&from);
}
