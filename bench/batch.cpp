#include "batch.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <set>

std::array<Batch, 2> read_trace(const std::string &path) {
  struct {
    char magic[8];
    uint64_t lengths[2], count, tables_bytes, data_elements[2];
  } header{};
  std::ifstream file(path, std::ios::binary);
  const auto read = [&](void *to, size_t bytes) { file.read(static_cast<char *>(to), std::streamsize(bytes)); };
  read(&header, sizeof header);
  if (!file || memcmp(header.magic, "PERMTRC1", 8) || header.count == 0 ||
      std::filesystem::file_size(path) != sizeof header + 64 * header.count + header.tables_bytes)
    fail(path + " is not an uncompressed PERMTRC1 trace");
  std::array<Batch, 2> halves;
  for (const bool is_out : {false, true}) {
    Batch &half = halves[is_out];
    half = {std::filesystem::path(path).stem(), is_out, header.lengths[is_out], header.data_elements[is_out], {}, {}};
    half.records.resize(header.count);
    read(half.records.data(), 32 * header.count);
  }
  halves[0].tables.resize(header.tables_bytes);
  read(halves[0].tables.data(), header.tables_bytes);
  halves[1].tables = halves[0].tables;
  return halves;
}

Batch made_up_batch(bool is_out, size_t length, size_t count, size_t tables, size_t run) {
  const auto text = [](const char *label, size_t value) { return label + std::to_string(value); };
  Batch batch{text("m", length) + text(" n", count) + text(" tables ", tables) + text(" runs ", run),
              is_out,
              length,
              0,
              {},
              {}};
  const size_t stride = (8 * length + 63) / 64 * 64;
  batch.tables.resize(2 * stride * tables);
  for (size_t table = 0; table < tables; table++) {
    auto *perm = reinterpret_cast<size_t *>(&batch.tables[2 * stride * table]);
    std::iota(perm, perm + length, 0);
    std::shuffle(perm, perm + length, generator());
    std::generate_n(reinterpret_cast<double *>(perm) + stride / 8, length,
                    [] { return double(random_below(9)) - 4.5; });
  }
  for (; batch.records.size() < count; batch.data_elements += length) {
    std::set<size_t> chosen;
    for (size_t left = 1 + random_below(2 * run - 1); left; left--) chosen.insert(2 * stride * random_below(tables));
    for (const size_t table : chosen) batch.records.push_back({table, table + stride, 0, batch.data_elements});
  }
  batch.records.resize(count);
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return batch.records[a][0] < batch.records[b][0]; });
  for (size_t slot = 0; slot < count; slot++) batch.records[order[slot]][2] = 8 * length * slot;
  return batch;
}

Batch in_floats(Batch batch) {
  std::set<size_t> scales;
  for (auto &record : batch.records) scales.insert(record[1]), record[2] /= 2;
  for (const size_t offset : scales) {
    const auto *wide = reinterpret_cast<const double *>(&batch.tables[offset]);
    const std::vector<float> narrow(wide, wide + batch.length);
    memcpy(&batch.tables[offset], narrow.data(), 4 * batch.length);
  }
  return batch;
}
