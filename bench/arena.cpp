#include "arena.h"

#include <algorithm>
#include <memory>

const char *place_name(Place place) { return place == Device ? "device" : place == Pinned ? "pinned" : "pageable"; }

size_t arena_bytes(Place place) { return (on_gpu() ? place == Device ? 6 * GIB : GIB : 512 * MIB) + 16 * MIB; }

Rotation::Rotation(char *base, size_t room, size_t bytes, size_t offset)
    : base_(base + offset), stride_((bytes + offset + 4095) / 4096 * 4096) {
  REQUIRE(stride_ <= room);
  count_ = std::clamp<size_t>(std::min(room, 512 * MIB) / stride_, 1, 4096);
}

static char *new_arena(Place place) {
  void *arena;
  const size_t bytes = arena_bytes(place);
  if (place == Pageable)
    REQUIRE(arena = aligned_alloc(4096, bytes));
  else
    OK(place == Device ? ucl_device_alloc(&arena, bytes) : ucl_host_alloc(&arena, bytes, UCL_HOST_PINNED));
  // Of an odd length, so that no two rows at a round distance are alike.
  std::vector<uint32_t> words(4 * MIB + 2);
  for (uint32_t &word : words) word = uint32_t(generator()() & 0x807FFFFF) | 0x3F000000;
  for (size_t done = 0; done < bytes; done += 4 * words.size())
    OK(ucl_memcpy(static_cast<char *>(arena) + done, words.data(), std::min(4 * words.size(), bytes - done)));
  return static_cast<char *>(arena);
}

static Rotation rotation(bool is_target, Place place, size_t bytes, size_t offset) {
  static char *arenas[2][3];
  char *&arena = arenas[is_target][place];
  if (!arena) arena = new_arena(place);
  return {arena, arena_bytes(place), bytes, offset};
}

Rotation sources(Place place, size_t bytes, size_t offset) { return rotation(false, place, bytes, offset); }
Rotation targets(Place place, size_t bytes, size_t offset) { return rotation(true, place, bytes, offset); }

void expect_rows(Case &job, size_t rows, size_t row_bytes, std::function<char *(size_t)> to,
                 std::function<const char *(size_t)> from) {
  const size_t bytes = std::min<size_t>(row_bytes, 4096);
  std::vector<std::pair<size_t, size_t>> samples = {{0, 0}, {rows - 1, row_bytes - bytes}};
  while (samples.size() < 24) samples.emplace_back(random_below(rows), random_below(row_bytes - bytes + 1));
  job.poison = [=] {
    const std::vector<char> poison(bytes, char(0xA5));
    for (auto [row, offset] : samples) OK(ucl_memcpy(to(row) + offset, poison.data(), bytes));
  };
  job.is_right = [=] {
    return std::all_of(samples.begin(), samples.end(), [&](auto sample) {
      const auto [row, offset] = sample;
      return download(to(row) + offset, bytes) ==
             (from ? download(from(row) + offset, bytes) : std::vector<char>(bytes));
    });
  };
}

void add_plain_copy(Case &job, Place to, Place from, size_t bytes) {
  if (!on_gpu()) return;
  const Rotation dst = targets(to == Device ? Device : Pinned, bytes);
  const Rotation src = sources(from == Device ? Device : Pinned, bytes);
  job.add(Ceiling, to == from ? "plain copy" : "link",
          [=](size_t n) { OK(cudaMemcpyAsync(dst[n], src[n], bytes, cudaMemcpyDefault, stream())); });
}
