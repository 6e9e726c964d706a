// cuda_func.hpp and fmm_pts_gpu.hpp, used as pvfmm evaluates a list of interactions.
#include "buffer.h"

#include <csignal>
#include <numeric>
#include <sstream>
#include <uclmem/compat/cuda_func.hpp>

// Today's header has the old one's guard, and pvfmm includes it inside its namespace.
#undef _CUDA_FUNC_HPP_
namespace pvfmm {
#include <uclmem/compat/fmm_pts_gpu.hpp>
static_assert(std::is_same<decltype(in_perm_gpu_f), decltype(::in_perm_gpu_f)>(), "as in ucl.h");
static_assert(std::is_same<decltype(in_perm_gpu_d), decltype(::in_perm_gpu_d)>(), "as in ucl.h");
static_assert(std::is_same<decltype(out_perm_gpu_f), decltype(::out_perm_gpu_f)>(), "as in ucl.h");
static_assert(std::is_same<decltype(out_perm_gpu_d), decltype(::out_perm_gpu_d)>(), "as in ucl.h");
} // namespace pvfmm

namespace {

cudaStream_t *const stream = pvfmm::CUDA_Lock::acquire_stream(0);

// Small whole numbers, so that sums are exact in any order.
template <class Real> void randomize(Real *values, size_t count) {
  for (size_t i = 0; i < count; i++) values[i] = Real(random_below(15)) - 7;
}

template <class Real> buffer random_reals(size_t count) {
  const buffer b = buffer_new(DEVICE, count * sizeof(Real), 0);
  randomize(reinterpret_cast<Real *>(b.model), count);
  buffer_store(&b);
  return b;
}

// Records `first` to `first + count`, with unsorted and repeated targets. The record after them has the last one's
// target, which made the original drop a sum.
template <class Real> struct Batch {
  enum { TABLES = 3, VECTORS = 5 };
  size_t length, count, first;
  buffer tables, records, data, staging, scaling;

  Batch(size_t length_, size_t count_, size_t first_) : length(length_), count(count_), first(first_) {
    tables = buffer_new(DEVICE, TABLES * length * 16, 0);
    for (size_t t = 0; t < TABLES; t++) {
      size_t *perm = reinterpret_cast<size_t *>(tables.model + t * length * 16);
      std::iota(perm, perm + length, 0);
      for (size_t j = 1; j < length; j++) std::swap(perm[j], perm[random_below(j + 1)]);
      randomize(reinterpret_cast<Real *>(perm + length), length);
    }
    buffer_store(&tables);
    std::vector<size_t> list(4 * first, SIZE_MAX);
    for (size_t i = 0; i <= count; i++) {
      const size_t table = random_below(TABLES) * length * 16;
      const size_t target = i < count ? random_below(VECTORS) * length : list.back();
      list.insert(list.end(), {table, table + length * 8, i * length * sizeof(Real), target});
    }
    records = buffer_of(DEVICE, list.data(), list.size() * sizeof(size_t));
    data = random_reals<Real>(VECTORS * length);
    staging = random_reals<Real>((count + 1) * length);
    scaling = random_reals<double>(first + count);
  }

  // Does both permutations on the models, and compares.
  void finish(bool is_scaled) {
    OK(ucl_stream_sync(*stream));
    for (const bool is_out : {false, true})
      for (size_t i = first; i < first + count; i++) {
        const size_t *record = reinterpret_cast<size_t *>(records.model) + 4 * i;
        const size_t *perm = reinterpret_cast<size_t *>(tables.model + record[0]);
        const Real *scal = reinterpret_cast<Real *>(tables.model + record[1]);
        const Real factor = is_scaled ? Real(reinterpret_cast<double *>(scaling.model)[i]) : 1;
        Real *b = reinterpret_cast<Real *>(staging.model + record[2]);
        Real *v = reinterpret_cast<Real *>(data.model) + record[3];
        for (size_t j = 0; j < length; j++)
          is_out ? v[j] += b[perm[j]] * scal[j] * factor : b[j] = v[perm[j]] * scal[j];
      }
    for (buffer *b : {&tables, &records, &data, &staging, &scaling}) buffer_finish(b);
  }
};

// The last is over 48 KiB in either precision.
const size_t LENGTHS[] = {1, 35, 680, 13000};

template <class Real> void evaluate_as_today(size_t length) {
  Batch<Real> batch(length, random_size(60), 0);
  Real *data = reinterpret_cast<Real *>(batch.data.data);
  size_t *records = reinterpret_cast<size_t *>(batch.records.data);
  pvfmm::in_perm_gpu<Real>(batch.tables.data, data, batch.staging.data, records, batch.count, length, stream);
  pvfmm::out_perm_gpu<Real>(batch.tables.data, data, batch.staging.data, records, batch.count, length, stream);
  batch.finish(false);
}

std::string comparison(double *on_host, void *on_device, size_t count) {
  std::ostringstream text;
  std::streambuf *const console = std::cout.rdbuf(text.rdbuf());
  cuda_func<double>::compare_h(on_host, static_cast<double *>(on_device), count);
  std::cout.rdbuf(console);
  return text.str();
}

} // namespace

TEST(todays_header_permutes_in_both_precisions) {
  OK(ucl_stream_create(stream, UCL_STREAM_NON_BLOCKING));
  for (const size_t length : LENGTHS) {
    trying("length %zu", length);
    evaluate_as_today<float>(length);
    evaluate_as_today<double>(length);
  }
}

TEST(the_2014_header_permutes_from_any_record_with_scaling) {
  for (const size_t length : LENGTHS) {
    trying("length %zu", length);
    Batch<double> b(length, random_size(60), 1 + random_below(9));
    cuda_func<double>::texture_bind_h(b.tables.data, b.tables.bytes);
    uint64_t texture;
    size_t offset;
    OK(ucl_texture_get(&texture, &offset));
    cuda_func<double>::in_perm_h(b.tables.data, b.records.data, b.data.data, b.staging.data, b.first, length, b.count);
    cuda_func<double>::out_perm_h(b.scaling.data, b.tables.data, b.records.data, b.data.data, b.staging.data, b.first,
                                  length, b.count, (size_t *)1, (size_t *)1, SIZE_MAX);
    cuda_func<double>::texture_unbind_h();
    CHECK(ucl_texture_get(&texture, &offset) != UCL_STATUS_OK);
    b.finish(true);
  }
}

TEST(compare_h_prints_the_first_difference) {
  double values[] = {1, 2, 3, 4};
  buffer copy = buffer_of(DEVICE, values, sizeof values);
  CHECK(comparison(values, copy.data, 4) == "compare_h(): 4\n" && comparison(values, copy.data, 0).empty());
  values[2] = values[3] = 9;
  CHECK(comparison(values, copy.data, 4) == "compare_h(): 4\ncompare_h(): 2, gold[i]: 9, mine[i]: 3\n");
  CHECK(comparison(values, nullptr, 4).find("NULL") != std::string::npos);
  buffer_finish(&copy);
}

CHILD(permute_nothing) { cuda_func<double>::in_perm_h(nullptr, nullptr, nullptr, nullptr, 0, 8, 8); }

TEST(a_failure_aborts_with_its_reason) {
  CHECK(run_child("permute_nothing", "") == 128 + SIGABRT && strstr(child_output(), "in_perm_d"));
}
