#include "results.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <dlfcn.h>
#include <fstream>
#include <getopt.h>
#include <regex>
#include <thread>

namespace {

const char USAGE[] = R"(Usage: bench [OPTION]... [TRACE]...
Times uclmem beside its peers, in microseconds a call. A TRACE is a batch of permutations in the PERMTRC1 format,
or a list of allocations in the ALLOCTRC1 format (see bench/traces.h).
  --filter REGEX  only the cases whose "group / name" matches
  --load LIBRARY  take peers from a shared library; may be repeated
  --csv FILE      write every timing there
  --sweep COUNT   random shapes, COUNT of each family, instead of the standard ones
  --seed NUMBER   for those shapes
  --busy          keep the GPU busy with other work
)";

std::regex filter("");
std::vector<void *> libraries;
std::vector<std::string> traces;
std::vector<std::function<void()>> last_work;

struct Registered {
  void (*fixed)(), (*random)();
};

std::vector<Registered> &families() {
  static std::vector<Registered> all;
  return all;
}

// A contender's calls are timed in batches, back to back, from the first call until the last has finished.
struct Sampler {
  static constexpr double BATCH_US = 1500, TOTAL_US = 150'000, SHORT_TOTAL_US = 50'000;
  const Contender &contender;
  // Shared, so that no contender finds its buffers in the cache because another has just used them.
  static inline size_t calls = 1;
  size_t batch = 1;
  double spent = 0;
  std::vector<double> samples = {};

  double run_batch() {
    return time_us([&] {
      for (const size_t end = calls + batch; calls < end; calls++) contender.call(calls);
      finish();
    });
  }

  void calibrate() {
    for (double us; (us = run_batch()) < BATCH_US / 2;) batch = size_t(double(batch) * std::min(BATCH_US / us, 20.0));
  }

  void sample() {
    // Short batches are the ones that a busy host disturbs, and they are cheap to repeat.
    if (samples.size() >= 3 && spent > (samples.size() < 9 ? TOTAL_US : SHORT_TOTAL_US)) return;
    double us = run_batch();
    if (us < BATCH_US / 8) { // A cost that only early calls pay, such as a pool's growth, ended the calibration.
      calibrate();
      samples.clear();
      spent = 0;
      us = run_batch();
    }
    spent += us;
    samples.push_back(us / double(batch) / contender.jobs);
  }

  double median() {
    std::sort(samples.begin(), samples.end());
    return samples[samples.size() / 2];
  }
};

// Beyond the driver's own start, which comes first.
void time_first_calls() {
  const auto time_first = [](const char *name, const std::function<void()> &work) {
    const Case job{"start-up", name};
    const double us = time_us([&] { work(), OK(ucl_stream_sync(nullptr)); });
    if (wanted(job)) report(job, "uclmem", Ours, us);
  };
  cudaFree(nullptr);
  ucl_view rows = {nullptr, UCL_TYPE_F32, 2, {256, 256}, {256, 1}},
           columns = {nullptr, UCL_TYPE_F32, 2, {256, 256}, {1, 256}};
  // Until a call that waits for the device has loaded the copy kernels, the driver's copies stand in for them.
  time_first("first allocation and kernel", [&] {
    OK(ucl_device_alloc(&rows.data, MIB)), OK(ucl_device_sync()), OK(ucl_zero_2d(rows.data, 100, 10, 100));
  });
  columns.data = static_cast<char *>(rows.data) + MIB / 2;
  // Each of these loads more kernels.
  time_first("then, first arithmetic on a view", [&] { OK(ucl_view_apply(&rows, UCL_OP_ADD, &rows)); });
  time_first("then, first transpose", [&] { OK(ucl_view_apply(&columns, UCL_OP_ASSIGN, &rows)); });
  OK(ucl_device_free(rows.data));
}

void keep_gpu_busy(const std::atomic<bool> &stop) {
  void *block;
  cudaStream_t other;
  OK(cudaMalloc(&block, 64 * MIB)), OK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  while (!stop) {
    for (int i = 0; i < 20; i++) OK(cudaMemsetAsync(block, i, 64 * MIB, other));
    OK(cudaStreamSynchronize(other));
  }
}

size_t number(const char *option, const char *text) {
  char *end;
  const size_t value = strtoull(text, &end, 10);
  if (!isdigit(*text) || *end) fail(std::string(option) + " is \"" + text + "\"; expected a number");
  return value;
}

} // namespace

void fail(const std::string &what) {
  fprintf(stderr, "bench failed: %s\n%s\n", what.c_str(), ucl_last_error());
  fflush(stdout);
  _Exit(1);
}

Family::Family(void (*fixed)(), void (*random)()) { families().push_back({fixed, random}); }

void run_last(std::function<void()> work) { last_work.push_back(std::move(work)); }

bool wanted(const Case &job) { return std::regex_search(job.group + " / " + job.name, filter); }

void measure(const Case &job) {
  std::vector<Sampler> samplers;
  for (const Contender &contender : job.contenders) {
    if (!contender.call) continue;
    if (job.poison) job.poison();
    finish(), contender.call(0), finish();
    if (job.is_right && contender.role != Ceiling && !job.is_right())
      fail(contender.name + " is wrong in " + job.group + " / " + job.name);
    samplers.push_back({contender});
    samplers.back().calibrate();
  }
  for (int round = 0; round < 25; round++)
    for (Sampler &sampler : samplers) sampler.sample();
  std::vector<Timing> timings;
  auto sampler = samplers.begin();
  for (const Contender &contender : job.contenders)
    timings.push_back({contender.name, contender.role, contender.call ? sampler++->median() : -1});
  add_result(job, timings);
}

void report(const Case &job, const std::string &who, Role role, double microseconds) {
  add_result(job, {{who, role, microseconds}});
}

bool on_gpu() { return strcmp(ucl_backend_name(), "cuda") == 0; }

cudaStream_t stream() {
  static const ucl_stream only = [] {
    ucl_stream created;
    OK(ucl_stream_create(&created, UCL_STREAM_NON_BLOCKING));
    return created;
  }();
  return only;
}

void finish() { OK(ucl_stream_sync(stream())), OK(ucl_stream_sync(nullptr)); }

double time_us(const std::function<void()> &work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

std::vector<std::string> trace_files(const std::string &format) {
  std::vector<std::string> found;
  for (const std::string &path : traces) {
    std::string start(format.size(), 0);
    if (std::ifstream(path).read(start.data(), std::streamsize(start.size())) && start == format) found.push_back(path);
  }
  return found;
}

void *find_symbol(const char *name) {
  if (!on_gpu()) return nullptr;
  for (void *library : libraries)
    if (void *symbol = dlsym(library, name)) return symbol;
  return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}

std::mt19937_64 &generator() {
  static std::mt19937_64 only;
  return only;
}

size_t random_below(size_t limit) { return generator()() % limit; }

size_t random_size(size_t min, size_t max) {
  std::uniform_real_distribution<double> exponent(std::log(double(min)), std::log(double(max) + 1));
  return std::clamp(size_t(std::exp(exponent(generator()))), min, max);
}

std::string size_text(size_t bytes) {
  for (const auto &[unit, name] : {std::pair{GIB, " GiB"}, {MIB, " MiB"}, {KIB, " KiB"}})
    if (bytes && bytes % unit == 0) return std::to_string(bytes / unit) + name;
  return std::to_string(bytes) + " B";
}

int main(int argc, char **argv) try {
  static const option OPTIONS[] = {
      {"filter", 1, nullptr, 'f'}, {"load", 1, nullptr, 'l'}, {"csv", 1, nullptr, 'c'},  {"sweep", 1, nullptr, 'n'},
      {"seed", 1, nullptr, 's'},   {"busy", 0, nullptr, 'b'}, {"help", 0, nullptr, 'h'}, {}};
  std::vector<const char *> to_load;
  size_t sweep = 0, seed = 0;
  bool busy = false;
  for (int key; (key = getopt_long(argc, argv, "", OPTIONS, nullptr)) != -1;) switch (key) {
    case 'f':
      filter = std::regex(optarg, std::regex::icase);
      break;
    case 'l':
      to_load.push_back(optarg);
      break;
    case 'c':
      open_csv(optarg);
      break;
    case 'n':
      sweep = number("--sweep", optarg);
      break;
    case 's':
      seed = number("--seed", optarg);
      break;
    case 'b':
      busy = true;
      break;
    default:
      return fputs(USAGE, stdout), key != 'h';
    }
  traces.assign(argv + optind, argv + argc);
  if (trace_files("PERMTRC1").size() + trace_files("ALLOCTRC1").size() != traces.size())
    fail("a TRACE cannot be read, or starts with neither PERMTRC1 nor ALLOCTRC1");

  time_first_calls();
  ucl_device_info device;
  OK(ucl_device_get_info(0, &device));
  printf("%s, on %s. Times are microseconds a call.\n", ucl_backend_name(), device.name);
  for (const char *path : to_load)
    if (void *library = dlopen(path, RTLD_NOW))
      libraries.push_back(library);
    else
      printf("These peers are absent: %s\n", dlerror());

  std::atomic<bool> stop{!busy || !on_gpu()};
  std::thread other_work([&] { stop ? void() : keep_gpu_busy(stop); });
  size_t shapes = 0;
  for (const auto &[fixed, random] : families()) {
    if (!sweep) fixed();
    // Each shape has a seed of its own, so that a filter changes none of them.
    for (size_t n = 0; random && n < sweep; n++) generator().seed(seed << 32 | shapes++), random();
  }
  for (const auto &work : last_work) work();
  stop = true;
  other_work.join();
  print_summary();
  return has_failure();
} catch (const std::exception &error) {
  fail(error.what());
}
