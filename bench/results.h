// Prints each case as it ends, and the summaries.
#pragma once
#include "harness.h"

struct Timing {
  std::string who;
  Role role;
  // Negative for a peer that is absent.
  double microseconds;
};

void open_csv(const std::string &path);
void add_result(const Case &job, const std::vector<Timing> &timings);
void print_summary();
