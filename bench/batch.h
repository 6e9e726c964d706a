// One direction of a batch of permutations: recorded from pvfmm, or made up in its manner.
#pragma once
#include "harness.h"

#include <array>

struct Batch {
  std::string name;
  bool is_out;
  size_t length, data_elements;
  // For doubles. Tables sit at the same offsets for floats.
  std::vector<std::array<size_t, 4>> records;
  std::vector<char> tables;
};

// The input and the output half of a PERMTRC1 file.
std::array<Batch, 2> read_trace(const std::string &path);

// Vectors are in the buffer in the order of their tables, and records in runs of about `run` with one data vector.
Batch made_up_batch(bool is_out, size_t length, size_t count, size_t tables, size_t run);

Batch in_floats(Batch batch);
